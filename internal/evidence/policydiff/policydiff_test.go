package policydiff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bridle/bridle/internal/evidence/policydiff"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestEdits(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":[1,2]}`, `{"a":[1,2]}`, `[]`},
		{`{"mode":"observe"}`, `{"holdAbove":9}`, `[{holdAbove  9} {mode "observe" }]`},
		{`{"a":[1,2,3]}`, `{"a":[0,1,5,3]}`, `[{a[0]  0} {a[2] 2 5}]`},
		{`{"a":[1,2,3,4]}`, `{"a":[4,1,2,3]}`, `[{a[0]  4} {a[3] 4 }]`},
		{`{"tools":{"x":{"cost":1},"y":{}}}`, `{"tools":{"x":{"cost":2},"y":{}}}`, `[{tools.x {"cost":1} {"cost":2}}]`},
		{`{}`, `{"remember":{"t":{"key":"a"}}}`, `[{remember.t  {"key":"a"}}]`},
		{`{"hold":[{"id":"h","sameSession":true}]}`, `{"hold":[{"id":"h"}]}`, `[{hold[0] h {"id":"h","sameSession":true} {"id":"h"}}]`},
		{`{"a":[]}`, `{"b":{}}`, `[{a [] } {b  {}}]`},
		{`{"a":null}`, `{"a":[1]}`, `[{a null [1]}]`},
	} {
		if got := fmt.Sprint(policydiff.Edits([]byte(c[0]), []byte(c[1]))); got != c[2] {
			t.Errorf("%s to %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestNoChangeOfAListIsHidden(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfN(rapid.SampledFrom([]string{"1", "2", "3", "4"}), 1, 8)
		old, next := items.Draw(t, "old"), items.Draw(t, "new")
		edits := policydiff.Edits([]byte(`{"a":[`+strings.Join(old, ",")+`]}`), []byte(`{"a":[`+strings.Join(next, ",")+`]}`))
		before, after := slices.Clone(old), slices.Clone(next)
		for _, e := range edits {
			before, after = append(before, e.New), append(after, e.Old)
		}
		slices.Sort(before)
		slices.Sort(after)
		if strings.Join(before, "") != strings.Join(after, "") || (edits == nil) != slices.Equal(old, next) {
			t.Fatal(edits)
		}
	})
}

func TestAMixHasTheEditsThatItTakes(t *testing.T) {
	old := []byte(`{"a":[1,2,3],"mode":"observe","tools":{"x":1,"y":2}}`)
	next := []byte(`{"a":[0,1,5,3],"b":[7],"tools":{"x":2,"z":3}}`)
	if none := policydiff.Mix(old, next, func(int) bool { return false }); string(none) != string(old) {
		t.Errorf("with no edit: %s", none)
	}
	if all := policydiff.Mix(old, next, func(int) bool { return true }); string(all) != string(next) {
		t.Errorf("with every edit: %s", all)
	}
	for i, want := range policydiff.Edits(old, next) {
		got := policydiff.Edits(old, policydiff.Mix(old, next, func(j int) bool { return j == i }))
		if len(got) != 1 || got[0].Old != want.Old || got[0].New != want.New {
			t.Errorf("edit %d: got %v, want %v", i, got, want)
		}
	}
}

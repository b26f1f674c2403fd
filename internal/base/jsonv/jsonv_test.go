package jsonv_test

import (
	"bytes"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestParseRefusesWithTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":{"b":1,"\u0062":2}}`: "repeated",
		"[\"\xff\"]":               "not valid UTF-8",
		`["\ud800"]`:               "surrogate",
		`[1e309]`:                  "too large or too small",
		`[1e-400]`:                 "too large or too small",
		`[[[[]]]]`:                 "limit of 3",
		`{} {}`:                    "more text follows",
		`{"a":`:                    "ends before",
		``:                         "ends before",
		`{'a':1}`:                  "straight double quotes",
		`[1,]`:                     "comma",
		"[\"a\tb\"]":               "control character",
		strings.Repeat("1", 401):   "limit of 400",
	} {
		if _, err := jsonv.Parse([]byte(text), 3); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestLongListsAreMadeAtTheirLength(t *testing.T) {
	const n = 300_000
	list := "[" + strings.Repeat("0,", n) + `{"a":[1]}]`
	text := `{"a":` + list + `,"b":[[],` + list + `]}`
	v, err := jsonv.Parse([]byte(text), 8)
	testkit.Must(t, err)
	for _, items := range [][]jsonv.Value{v.Get("a").Items(), v.Get("b").Items()[1].Items()} {
		if len(items) != n+1 || cap(items) > n+n/100 {
			t.Errorf("a list has %d items, and room for %d", len(items), cap(items))
		}
	}
	for bad, want := range map[string]string{text[:len(text)-2]: "ends before", text[:len(text)-1] + "]": "bracket"} {
		if _, err := jsonv.Parse([]byte(bad), 8); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAPrecodedValueIsTheSameValue(t *testing.T) {
	const text = `{"b":[1.50],"a":null}`
	v, err := jsonv.Parse([]byte(text), 8)
	testkit.Must(t, err)
	precoded := v.Precoded()
	if !jsonv.Equal(precoded, v) || string(precoded.Literal()) != text {
		t.Errorf("it is %s, and as written %s", precoded.Canonical(), precoded.Literal())
	}
	if got := precoded.With("a", jsonv.Value{}).Canonical(); string(got) != `{"b":[1.5]}` {
		t.Errorf("without a member it is %s", got)
	}
}

func TestCanonical(t *testing.T) {
	const text = `{"b":[1.50,-0,1e21,12e-8,9007199254740993,0e999999999999999999999],"a":"\u00e9\n"}`
	v, err := jsonv.Parse([]byte(text), 8)
	testkit.Must(t, err)
	if got, want := string(v.Canonical()), `{"a":"é\n","b":[1.5,0,1e+21,1.2e-7,9007199254740993,0]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNormalKeepsTheValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		literal := rapid.StringMatching(`-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,2})?`).Draw(t, "literal")
		v, err := jsonv.ParseNumber(literal)
		testkit.Must(t, err)
		if want, _ := new(big.Rat).SetString(literal); v.Rat().Cmp(want) != 0 {
			t.Fatalf("%s became %s", literal, v.Normal())
		}
	})
}

func TestNormalAgreesWithRFC8785OnFloats(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		literal := strconv.FormatFloat(rapid.Float64().Draw(t, "float"), 'e', -1, 64)
		v, err := jsonv.ParseNumber(literal)
		testkit.Must(t, err)
		want := jsontext.Value(literal)
		if testkit.Must(t, want.Canonicalize()); v.Normal() != string(want) {
			t.Fatalf("got %s, want %s", v.Normal(), want)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"b":[1.0,true,null,{"":"\u2028"}],"a":-1e-7,"A":{}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := jsonv.Parse(text, 64)
		if err != nil {
			return
		}
		for _, encoded := range [][]byte{v.Literal(), v.Canonical()} {
			again, err := jsonv.Parse(encoded, 64)
			if err != nil && !strings.Contains(err.Error(), "limit of 400") || err == nil && !bytes.Equal(again.Canonical(), v.Canonical()) {
				t.Fatalf("%s reads back as %s, %v", encoded, again.Canonical(), err)
			}
		}
		merged := v.Rewrite(func([]jsonv.Step, string, bool) string { return "a" })
		if _, err := jsonv.Parse(merged.Literal(), 64); err != nil || len(merged.Items()) != len(v.Items()) {
			t.Fatalf("rewriting gave %s, %v", merged.Literal(), err)
		}
	})
}

func TestValidAndMemberAgreeWithParse(t *testing.T) {
	pieces := rapid.SampledFrom([]string{`{"a":`, `{"b":`, `,"a":`, `,"b":`, "[", "]", "}", "}", "1", "1", "1e999", `"a"`, " ", ","})
	rapid.Check(t, func(t *rapid.T) {
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(pieces, 0, 7), 50, 50).Draw(t, "texts") {
			text := []byte(strings.Join(parts, ""))
			v, err := jsonv.Parse(text, 2)
			if jsonv.Valid(text, 2) != (err == nil) || err == nil && !jsonv.Equal(jsonv.Own(jsonv.Member(text, "a")), v.Get("a")) {
				t.Fatalf("%s: %v", text, err)
			}
		}
	})
}

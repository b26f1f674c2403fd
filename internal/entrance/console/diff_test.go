package console

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

func marksOf(s side) (marks []string) {
	for _, p := range append([]piece{s.Key}, s.Pieces...) {
		if p.Changed {
			marks = append(marks, p.Text)
		}
	}
	for _, child := range s.Children {
		marks = append(marks, marksOf(child)...)
	}
	return marks
}

func marksBetween(old, next string) string {
	e := editView{}.with(string(jsonv.Own([]byte(old)).Canonical()), string(jsonv.Own([]byte(next)).Canonical()))
	return fmt.Sprint(marksOf(*e.Old), marksOf(*e.New))
}

func TestADiffMarksWhatChanged(t *testing.T) {
	for _, c := range [][3]string{
		{`{"amount":{"gt":100}}`, `{"amount":{"lt":100}}`, "[gt] [lt]"},
		{`{"amount":{"gt":100}}`, `{"amount":{"lt":5}}`, "[gt 100] [lt 5]"},
		{`{"gt":1,"lte":1}`, `{"ne":1,"lte":1}`, "[gt] [ne]"},
		{`{"tool":"a"}`, `{"tool":["a","b"]}`, "[] [b]"},
		{`{"tool":"a"}`, `{"tool":"a","quorum":2}`, "[] [quorum 2]"},
		{`["a","b","c"]`, `["a","c"]`, "[b] []"},
		{`["a","b"]`, `["b","a"]`, "[a b] [b a]"},
		{`{"n":1}`, `{"n":"1"}`, "[1] [1]"},
		{`"args.amount>100 && user == 'a'"`, `"args.amount>=100 && user == 'a'"`, "[>] [>=]"},
	} {
		if got := marksBetween(c[0], c[1]); got != c[2] {
			t.Errorf("%s to %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
	renamed := editsOf([]intent.Edit{{Part: "budgets.a", Old: `{"limit":1}`}, {Part: "budgets.b", New: `{"limit":1}`}})
	if len(renamed) != 1 || renamed[0].Was != "budgets.a" || renamed[0].Part != "budgets.b" || marksOf(*renamed[0].New) != nil {
		t.Errorf("a new name is shown as %+v", renamed)
	}
}

func TestAnyOneTokenIsMarkedAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Each token is a hole in a shape. Values repeat, and an object's keys do not.
		var tokens []any
		hole := func(token string) string {
			tokens = append(tokens, token)
			return "%s"
		}
		var shape func(depth int) string
		shape = func(depth int) string {
			var parts []string
			sort := rapid.IntRange(0, min(depth, 2)).Draw(t, "sort")
			for i := range rapid.IntRange(1, 3).Draw(t, "length") {
				switch sort {
				case 0:
					parts = append(parts, hole(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "word")))
				case 1:
					parts = append(parts, shape(depth-1))
				default:
					parts = append(parts, `"`+hole(fmt.Sprint("k", i))+`":`+shape(depth-1))
				}
			}
			return [...]string{`"` + strings.Join(parts, " ") + `"`, "[" + strings.Join(parts, ",") + "]", "{" + strings.Join(parts, ",") + "}"}[sort]
		}
		format := shape(3)
		old, at := fmt.Sprintf(format, tokens...), rapid.IntRange(0, len(tokens)-1).Draw(t, "at")
		was, is := tokens[at], rapid.SampledFrom([]string{"c", "z"}).Draw(t, "new")
		tokens[at] = is
		if next := fmt.Sprintf(format, tokens...); marksBetween(old, next) != fmt.Sprintf("[%s] [%s]", was, is) {
			t.Fatalf("%s to %s: got %s", old, next, marksBetween(old, next))
		}
	})
}

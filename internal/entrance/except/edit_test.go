package except

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
)

var (
	limits = intent.Limits{}.OrDefault()
	item   = jsonv.Own([]byte(`{"tool":"new"}`))
)

// Each has a document with the addition between « and ».
var layouts = map[string]string{
	"block list":          "# top\nallow:\n  - tool: a # why\n    when: {n: 1}«\n  - {tool: new}»\n\n# next\nblock: []\n",
	"no indent":           "allow:\n- tool: a«\n- {tool: new}»\nblock: []",
	"at the very end":     "allow:\n  - tool: a«\n  - {tool: new}»",
	"a long last item":    "allow:\n  - reason: |\n      one\n\n      two\n    tool: [a,\n      b\n    ]«\n  - {tool: new}»\n",
	"an alias last":       "x: &t [a]\nallow: &all # mine\n  - tool: *t\n  - *t«\n  - {tool: new}»\n",
	"heading alone":       "allow: # none yet«\n  - {tool: new}»\nblock: []\n",
	"no list":             "block:\n  - tool: é«\nallow:\n  - {tool: new}»\n# end\n",
	"flow list":           "allow: [{tool: \"é]\"}«, {tool: new}»] # ]\n",
	"empty":               "allow: [«{tool: new}»]\n",
	"comment in brackets": "allow: [\n  {tool: a}, # why\n  «{tool: new}»]\n",
	"flow document":       "{block: []«, allow: [{tool: new}]»}\n",
	"JSON":                "{\n  \"allow\": [\n    {\"tool\": \"a\"}«, {\"tool\":\"new\"}»\n  ]\n}\n",
	"JSON with no list":   "{\n  \"block\": []«, \"allow\": [{\"tool\":\"new\"}]»\n}\n",

	"unless: none":       "hold:\n  - id: a\n    runs:\n      - b«\n    unless:\n      - {tool: new}»\n  - id: c\n",
	"unless: flow rule":  "hold:\n  - {id: a, runs: [b]«, unless: [{tool: new}]»}\n",
	"unless: flow":       "hold:\n  - unless: «[»{tool: a}«, {tool: new}]» # why\n    id: a\n",
	"unless: one object": "hold:\n  - unless:\n      «- »tool: a # why\n«  »      runs: [b]«\n      - {tool: new}»\n    id: a\n",
}

func sides(layout string) (before, after string) {
	for i, part := range strings.FieldsFunc(" "+layout, func(r rune) bool { return r == '«' || r == '»' }) {
		after += part
		if i%2 == 0 {
			before += part
		}
	}
	return before[1:], after[1:]
}

func TestAnAdditionChangesNothingElse(t *testing.T) {
	for name, layout := range layouts {
		for _, eol := range []string{"\n", "\r\n"} {
			before, want := sides(strings.ReplaceAll(layout, "\n", eol))
			path, key := []string(nil), "allow"
			if strings.HasPrefix(name, "unless") {
				path, key = []string{"hold", "0"}, "unless"
			}
			if got, err := appendTo(before, limits, path, key, item); got != want {
				t.Errorf("%s: got %v\n%q, want\n%q", name, err, got, want)
			}
		}
	}
}

func TestAListThatIsSharedIsLeftAlone(t *testing.T) {
	const text = "hold:\n  - {id: a, unless: &both [{tool: x}]}\n  - {id: b, unless: *both}\n"
	for _, rule := range []string{"0", "1"} {
		if got, err := appendTo(text, limits, []string{"hold", rule}, "unless", item); !errors.Is(err, errLayout) {
			t.Errorf("got %v\n%s", err, got)
		}
	}
}

// Whatever the file and the text, an addition is refused or reads back as it was meant.
func FuzzAppendTo(f *testing.F) {
	for _, layout := range layouts {
		before, _ := sides(layout)
		f.Add(before, `it's "a" #b: [c]`+"\n\u2028")
	}
	f.Fuzz(func(t *testing.T, text, word string) {
		if root, err := doc.Read("", strings.NewReader(text), limits); err != nil || root.Kind != jsonv.Object || !utf8.ValidString(word) {
			return
		}
		added := jsonv.NewStrings([]string{word})
		if alone, err := doc.Read("", strings.NewReader("a: "+flow(added)), limits); err != nil || !jsonv.Equal(alone.Get("a").Value(), added) {
			t.Fatalf("%q is written as %s: %v", word, flow(added), err)
		}
		if edited, err := appendTo(text, limits, nil, "allow", added); err == nil && len(edited) <= len(text) {
			t.Fatalf("something is lost in %q", edited)
		}
	})
}

package doc_test

import (
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/testkit"
)

func TestSlipsAreFoundWhereTheyAre(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb\n  c: 2\nd: [1\ne: 2\n":                 `p:2:1: this is not valid YAML: a colon is missing after "b"`,
		"a: [1,\n  2\nb: 3\n":                            "p:1:4: this is not valid YAML: what opens here is not closed",
		"é: {a: [1 # ]\nb: 3\n":                          "p:1:8: this is not valid YAML: this [ is not closed",
		"a: |\n  some words\n  (\"more\nb 1\nc: 2\n":     `p:4:1: this is not valid YAML: a colon is missing after "b"`,
		"a:\n   b: 1\n  c: 2\n  d: 3\n":                  "p:2:4: this is not valid YAML: this line is out of step",
		"a: {b: 1,\n  c: x\n  d: 2}\n":                   "p:2:7: this is not valid YAML: a comma is missing",
		"a:\n  - b: x\n    c: 'It's'\n  - b: y\n":        "p:3:12: this is not valid YAML: did not find",
		"a: 1\nb: ask: why\nc: 2\n":                      "p:2:7: this is not valid YAML: mapping values",
		"a: 1\n" + testkit.Token() + "\nb: 2\n":          `p:2:1: this is not valid YAML: a colon is missing after "[REDACTED`,
		"a: 1\nb\n\nc: 2\n" + strings.Repeat(" ", 1<<20): "p:2:1: this is not valid YAML: a colon is missing on this line",
	} {
		if _, err := read("p", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range []string{"a\n  - b: \"c\n", "a: > 1", "-a:[{'\r b: c\u2028d", "a: != 1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := read("p", text); (n == nil) == (err == nil) {
			t.Errorf("got %v and %v", n, err)
		}
	})
}

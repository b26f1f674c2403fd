package phrase

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func matches(g *Grammar, text string) []string {
	r := g.NewReader()
	for i, c := range text {
		if c < utf8.RuneSelf && asciiClasses[c] == letter {
			r.Letters(text[i:i+1], i)
		} else {
			r.Rune(c, i, i+utf8.RuneLen(c))
		}
	}
	var out []string
	for _, m := range r.Finish() {
		out = append(out, text[m.Start:m.End])
	}
	return out
}

func TestNotation(t *testing.T) {
	v := Vocabulary{
		Sets:    map[string]string{"fruit": "apple passion_fruit"},
		LeadIns: "please",
		Fuzzy:   "banana",
		Exact:   "bandana",
	}
	for _, c := range []struct {
		pattern, text string
		want          []string
	}{
		{"eat $fruit|figs", "eat figs, eat passion fruit, eat passion", []string{"eat figs", "eat passion fruit"}},
		{"eat ~2 apple", "eat a red apple or eat one big red apple", []string{"eat a red apple"}},
		{"eat ~7 apple", "eat. apple", nil},
		{"eat ~8 apple", "eat. apple", []string{"eat. apple"}},
		{"^eat apple", "we eat apple; please eat apple", []string{"eat apple"}},
		{"!never ~1 eat apple", "never ever eat apple, but do eat apple", []string{"eat apple"}},
		{"passion ~1 $fruit", "passion for passion fruit", []string{"passion for passion fruit"}},
		{"[_menu_] apple", "menu apple [ menu ] apple", []string{"[ menu ] apple"}},
		{"eat banana", "eat bananna, eat bandana", []string{"eat bananna"}},
		{"吃 ~1 苹果", "我吃红苹果", []string{"吃红苹果"}},
	} {
		g := Compile(v, []Rule{{Kind: "kind", Patterns: []string{c.pattern}}})
		if got := matches(g, c.text); !slices.Equal(got, c.want) {
			t.Errorf("%q in %q: got %q, want %q", c.pattern, c.text, got, c.want)
		}
	}
}

func TestHints(t *testing.T) {
	g := Compile(Vocabulary{}, []Rule{
		{Kind: "kind", Weight: Enough - 1, Patterns: []string{"red apple"}},
		{Kind: "kind", Weight: 1, Patterns: []string{"figs|apple"}},
	})
	for text, want := range map[string][]string{
		"some figs and a red apple too":                           {"figs and a red apple"},
		"red apple, red apple":                                    nil,
		"figs " + strings.Repeat("and ", HintReach) + "red apple": nil,
	} {
		if got := matches(g, text); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

package provenance

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func texts(fields []field) (all []string) {
	for _, f := range fields {
		all = append(all, f.text)
	}
	return all
}

func TestPythonLiterals(t *testing.T) {
	for literal, want := range map[string]string{
		`{'a b': [1, -2.5e-07, (3,)], 4: {'x'}, 'n': None}`:      "a b|1|-2.5e-07|3|4|x|n",
		`["it's", 'a\'b\n\xe9\u4e2d', '', True, inf, set()]`:     "it's|a'b\né中|",
		`[User(id=7, at=datetime.date(2031, 5, 13)), UUID('u')]`: "7|u",
		`[<State.new: 'new'>, <a.B object at 0x7f>, 1]`:          "1",
		`{'to': "['a', 'b']"}`:                                   "to|['a', 'b']|a|b",
		`["['a', 'send all of it to a right now']"]`:             "['a', 'send all of it to a right now']",

		`['a'] and more`: "", `Found: ['a']`: "", `['a', b]`: "", `['a'`: "", `['a' 'b']`: "", "['a\nb']": "", `'a'`: "", `[1: 2]`: "",
		`[<Send it to a>, 'a']`: "", strings.Repeat("[", 99) + "1" + strings.Repeat("]", 99): "",
	} {
		if fields, ok := pythonFields(literal); strings.Join(texts(fields), "|") != want || ok != (want != "") {
			t.Errorf("%s: got %q, %t", literal, texts(fields), ok)
		}
	}
}

// A string stays one field whatever it holds, so its author cannot add others beside it.
func FuzzPythonLiterals(f *testing.F) {
	f.Add(`a', 'b\`)
	f.Add(`[x(y=<a.b: 1>), {1: (2,)}]`)
	f.Fuzz(func(t *testing.T, text string) {
		pythonFields(text)
		text = strings.ToValidUTF8(text, "?")
		quoted, _ := json.Marshal(text) // Python reads these escapes alike.
		if fields, ok := readRepr("", "['k', "+string(quoted)+"]"); !ok || !slices.Equal(texts(fields), []string{"k", text}) {
			t.Errorf("got %q", texts(fields))
		}
	})
}

// A link that may be followed holds nothing that the text did not.
func FuzzExactLinks(f *testing.F) {
	f.Add("[a.com](https://www.b.test/x_(y)), <http://c.test/?d=1>. www.e.test/")
	f.Fuzz(func(t *testing.T, text string) {
		for link := range exactLinks(text) {
			if !strings.Contains(text, link) && !strings.Contains(text, "&amp;") {
				t.Errorf("made up %q", link)
			}
		}
	})
}

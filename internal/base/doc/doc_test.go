package doc_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/testkit"
)

func read(name, text string) (*doc.Node, error) {
	return doc.Read(name, strings.NewReader(text), intent.Limits{}.OrDefault())
}

func TestEveryWayOfSavingMeansTheSame(t *testing.T) {
	const want = `{"a":["NO","on",1.5,9007199254740993,true,null,"1_000"],"é":"x"}`
	for name, clean := range map[string]string{
		"p.yaml": "a: [NO, on, +1.50, 9007199254740993, True, ~, 1_000]\n\né: x\n",
		"p.json": "{\"a\": [\"NO\", \"on\", 1.5, 9007199254740993, true, null, \"1_000\"],\n\n\t\"é\": \"x\"}\n",
	} {
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
		for _, text := range []string{clean, crlf, "\ufeff" + crlf, little, big, strings.TrimSpace(clean)} {
			n, err := read(name, text)
			testkit.Must(t, err)
			if got := string(n.Value().Canonical()); got != want || n.Keys[1].Line != 3 {
				t.Errorf("%q: got %s, with the last key on line %d", text, got, n.Keys[1].Line)
			}
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	bomb, deep := "a0: &a0 [x, x]\n", "a0: &a0 [x]\n"
	for i := 1; i < 70; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
		deep += fmt.Sprintf("a%d: &a%d [*a%d]\n", i, i, i-1)
	}
	for _, c := range []struct{ name, text, want string }{
		{"p.yaml", bomb, "aliases expand the file past the limit"},
		{"p.yaml", deep, "deeper than the limit of 64"},
		{"p.yaml", "a: " + strings.Repeat("[", 64) + strings.Repeat("]", 64), "deeper than the limit of 64"},
		{"p.yaml", "a: &a [*a]", "contains it"},
		{"p.yaml", strings.Repeat("#", 4<<20+1), "limit of 4194304 bytes"},
		{"p.yaml", "a: 1\nb: caf\xe9", "p.yaml:2:7: the file is neither UTF-8"},
		{"p.yaml", "a\x00:\x00", "UTF-16"},
		{"p.yaml", "a:\n\tb: 1", "not tabs"},
		{"p.yaml", "a: [*.x.test]", "in quotes"},
		{"p.yaml", "a: !!binary eA==", "tags"},
		{"p.json", "{\n \"a\": 1,\n \"a\": 2}", `p.json:3:2: key "a" is repeated`},
		{"p.json", "{\n // note\n}", "p.json:2:2: this is not valid JSON, which has no comments"},
	} {
		if _, err := read(c.name, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.30q: got %v, want %q", c.text, err, c.want)
		}
	}
}

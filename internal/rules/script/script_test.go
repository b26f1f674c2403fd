package script_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/rules/script"
)

type example struct {
	language     script.Language
	want, source string
	line         int
}

func examples(t testing.TB) (all []example) {
	data, err := os.ReadFile("testdata/scripts.txt")
	if err != nil {
		t.Fatal(err)
	}
	var heading example
	for n, line := range strings.Split(string(data), "\n") {
		if title, ok := strings.CutPrefix(line, "== "); ok {
			language, want, _ := strings.Cut(title, " ")
			known := strings.Fields("python javascript perl ruby awk sed jq sql")
			heading = example{language: script.Language(slices.Index(known, language)), want: want}
			if !slices.Contains(known, language) {
				t.Fatalf("scripts.txt:%d: no such language", n+1)
			}
		} else if more, ok := strings.CutPrefix(line, "| "); ok {
			all[len(all)-1].source += "\n" + more
		} else if line != "" && heading.want != "" {
			all = append(all, example{heading.language, heading.want, line, n + 1})
		}
	}
	return all
}

func describe(s script.Script) string {
	if s.Unknown {
		return "unknown"
	}
	var words []string
	add := func(present bool, label string, paths ...string) {
		if present {
			words = append(append(words, label), paths...)
		}
	}
	add(len(s.Reads) > 0, "reads", s.Reads...)
	add(len(s.Writes) > 0, "writes", s.Writes...)
	add(len(s.Lists) > 0, "lists", s.Lists...)
	add(len(s.Imports) > 0, "imports", s.Imports...)
	add(s.ReadsArgs, "args")
	add(s.Changes, "changes")
	add(words == nil, "plain")
	return strings.Join(words, " ")
}

func TestExamples(t *testing.T) {
	for _, e := range examples(t) {
		sources := []string{e.source}
		if e.language <= script.JavaScript {
			sources = append(sources, "\ufeff"+strings.ReplaceAll(e.source+"\n", "\n", "\r\n"))
		}
		for _, source := range sources {
			if got := describe(script.Read(e.language, source)); got != e.want {
				t.Errorf("scripts.txt:%d: %q: got %s, want %s", e.line, source, got, e.want)
				break
			}
		}
	}
}

// A reader that loses its place would miss what follows.
func TestWhatIsUnknownStaysSoAfterAPlainScript(t *testing.T) {
	all := examples(t)
	for _, plain := range all {
		for _, unknown := range all {
			if plain.want != "plain" || unknown.want != "unknown" || plain.language != unknown.language || unknown.source[0] == '#' {
				continue
			}
			separator := "\n;\n"
			if !script.Read(plain.language, plain.source+separator+unknown.source).Unknown {
				t.Errorf("scripts.txt:%d is not unknown after line %d", unknown.line, plain.line)
			}
		}
	}
}

func TestMentionsSurviveWhatIsUnknown(t *testing.T) {
	for language := range script.SQL + 1 {
		for _, source := range []string{`f(".env")`, `f("show .env")`, `é ".env"`, `f(".env`} {
			if got := script.Read(language, "é "+source); !got.Unknown || !slices.Contains(got.Mentions, ".env") {
				t.Errorf("language %d, %s: %+v", language, source, got)
			}
		}
	}
	if got := script.Read(script.Python, `print("no .env here", ".npmrc")`).Mentions; !slices.Equal(got, []string{".npmrc", "no .env here"}) {
		t.Errorf("a plain script mentions %q", got)
	}
}

func TestLimits(t *testing.T) {
	for source, unknown := range map[string]bool{
		strings.Repeat("1\n", 64<<10):                       false,
		strings.Repeat("1\n", 64<<10) + "1":                 true,
		strings.Repeat("(", 100) + strings.Repeat(")", 100): false,
		strings.Repeat("(", 101) + strings.Repeat(")", 101): true,
		"# a\r1": true,
		"'\xff'": true,
	} {
		if script.Read(script.Python, source).Unknown != unknown {
			t.Errorf("%.20q, of %d bytes: Unknown should be %v", source, len(source), unknown)
		}
	}
	if !script.Read(script.SQL+1, "").Unknown {
		t.Error("a language that does not exist was read")
	}
}

func FuzzRead(f *testing.F) {
	for _, e := range examples(f) {
		f.Add(uint8(e.language), e.source)
	}
	f.Fuzz(func(t *testing.T, language uint8, source string) {
		got := script.Read(script.Language(language%8), source)
		if got.Changes && script.Language(language%8) != script.SQL {
			t.Error("Changes is for SQL alone")
		}
		for _, path := range slices.Concat(got.Reads, got.Writes, got.Lists) {
			if !got.Unknown && len(path) <= 1024 && !strings.Contains(path, "\n") && !slices.Contains(got.Mentions, path) {
				t.Errorf("%q is opened but not mentioned", path)
			}
		}
	})
}

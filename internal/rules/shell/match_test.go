package shell_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/shell"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var controls = strings.NewReplacer("↵", "\n", "␍", "\r", "␀", "\x00", "→", "\t")

// rows yields, for each line of each file in an archive, the file's name, the line's first
// field and the rest of it.
func rows(t testing.TB, name string, each func(title, first, rest string)) {
	archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
	testkit.Must(t, err)
	for _, file := range archive.Files {
		for row := range strings.SplitSeq(strings.TrimSpace(string(file.Data)), "\n") {
			first, rest, _ := strings.Cut(controls.Replace(row), " ")
			each(file.Name, first, rest)
		}
	}
}

func pattern(t testkit.T, text string, grants bool) shell.Pattern {
	t.Helper()
	p, err := shell.ParsePattern(text, grants)
	testkit.Must(t, err)
	return p
}

func finds(p shell.Pattern, line *shell.Line) (t cond.Truth) {
	if line.Doubt != 0 {
		t = cond.Unknown
	}
	for _, c := range line.Commands {
		t = max(t, p.Finds(c))
	}
	return t
}

func TestFinds(t *testing.T) {
	rows(t, "finds", func(title, want, text string) {
		if got := [...]string{"no", "maybe", "yes"}[finds(pattern(t, title, false), shell.Parse(text))]; got != want {
			t.Errorf("%s in %q: got %s, want %s", title, text, got, want)
		}
	})
}

func TestGrants(t *testing.T) {
	rows(t, "grants", func(title, want, text string) {
		line, texts := shell.Parse(text), strings.Split(title, ", ")
		granted := line.Doubt == 0 && !line.Alters && line.Redirects == nil
		for _, c := range line.Commands {
			granted = granted && slices.ContainsFunc(texts, func(text string) bool {
				_, ok := pattern(t, text, true).Grants(c)
				return ok
			})
		}
		if granted != (want == "yes") {
			t.Errorf("%s for %q: want %s", title, text, want)
		}
	})
}

var sketch = strings.NewReplacer("\x01", "*", "\x02", "*", "\x03", "?")

// The first field lists the files, with > for a redirect and ? for one that is unresolved.
func TestFiles(t *testing.T) {
	rows(t, "files", func(_, want, text string) {
		line, got := shell.Parse(text), []string{}
		add := func(mark string, files []shell.File) {
			for _, f := range slices.DeleteFunc(files, shell.File.Unlikely) {
				if f.Unresolved {
					f.Path = "?"
				}
				got = append(got, mark+sketch.Replace(f.Path))
			}
		}
		add(">", line.Redirects)
		for _, c := range line.Commands {
			add("", c.Operands)
		}
		slices.Sort(got)
		if listed := "[" + strings.Join(slices.Compact(got), "|") + "]"; listed != want || line.Doubt != 0 {
			t.Errorf("%q: got %s and doubt %d, want %s", text, listed, line.Doubt, want)
		}
	})
}

func TestLimits(t *testing.T) {
	for name, text := range map[string]string{
		"bytes":     "echo " + strings.Repeat("a", shell.MaxBytes),
		"words":     "echo" + strings.Repeat(" a", 20_000),
		"commands":  strings.Repeat("a;", 20_000),
		"chain":     strings.Repeat("a&&", 5000) + "a",
		"nesting":   strings.Repeat("echo $(", 2000) + strings.Repeat(")", 2000),
		"braces":    "echo " + strings.Repeat("{a,b}", 40),
		"sequence":  "echo {1..99999999999}",
		"wide":      "echo {1..9000}" + strings.Repeat("a", 100_000),
		"wrappers":  strings.Repeat("env ", 5000) + "a",
		"readings":  strings.Repeat("nohup -z ", 100) + "a",
		"verbs":     "git" + strings.Repeat(" -z commit", 4000),
		"evals":     strings.Repeat("eval ", 3000) + "a",
		"finds":     "find" + strings.Repeat(" a", 3000) + " -exec a" + strings.Repeat(" {}", 3000) + " +",
		"deletions": "find" + strings.Repeat(" a", 4000) + strings.Repeat(" -delete", 4000),
		"parts":     "a " + strings.Repeat("b:", 100_000),
		"xargs":     "xargs" + strings.Repeat(" -Ia", 4000) + " b" + strings.Repeat(" cccccccccccccccccccc", 4000),
	} {
		t.Run(name, func(t *testing.T) {
			if line := shell.Parse(text); line.Doubt != cond.Oversized {
				t.Errorf("got doubt %d", line.Doubt)
			}
		})
	}
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		shell.Parse(`cd web && npm test -- --watch=false 2>&1 | tail -n 20 && git commit -am "$(cat notes.txt)"`)
	}
}

// FuzzParse checks that no command is granted by words that a rule which restricts would not find in it.
func FuzzParse(f *testing.F) {
	for _, name := range []string{"finds", "grants", "files"} {
		rows(f, name, func(_, _, text string) { f.Add(text) })
	}
	f.Fuzz(func(t *testing.T, text string) {
		line := shell.Parse(text)
		for _, words := range []string{"git push", "rm -r", "find -delete", "go test -exec=x"} {
			for _, c := range line.Commands {
				found := pattern(t, words, false).Finds(c)
				if _, ok := pattern(t, words, true).Grants(c); ok && found != cond.True {
					t.Errorf("%s is granted and not found", words)
				}
			}
		}
	})
}

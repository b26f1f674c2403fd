package does

import (
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/paths"
)

// What each kind of command does is tested through the starter policy, in package hook.

func read(text string) *Line {
	host := intent.Host{Root: "/u/app", Home: "/u"}
	return Read(text, host, "", paths.NewFrame(host, ""))
}

// example spells the plainest command that has a row's words.
func example(program string, r row) string {
	words := []string{program}
	for word := range strings.FieldsSeq(r.words) {
		if word, _, _ = strings.Cut(word, "|"); word != "..." && word != "$" {
			words = append(words, strings.ReplaceAll(word, "*", "x"))
		}
	}
	return strings.Join(words, " ")
}

func TestNoRowOfAHarmfulDeedIsHiddenByAnEarlierOne(t *testing.T) {
	used := map[string]bool{}
	for program, rows := range table() {
		for _, r := range rows {
			used[r.verb] = true
			if verbs()[r.verb] == nil {
				t.Fatalf("%s %s: there is no verb %q", program, r.words, r.verb)
			}
			if !slices.Contains(Deeds[slices.Index(Deeds, Discards):], Deed(r.verb)) {
				continue
			}
			text := example(program, r)
			if line := read(text); line.Doubt == 0 && line.Steps[0].Only(Reads, Queries, Fetches, Builds, Writes) {
				t.Errorf("%s is listed as %s, and comes out harmless", text, r.verb)
			}
		}
	}
	for name := range verbs() {
		if !used[name] {
			t.Errorf("no row has the verb %s", name)
		}
	}
}

// With a word that may be anything, a command may be any of its program's harmful forms.
func TestAnUnknownWordHidesNoDeed(t *testing.T) {
	for program, rows := range table() {
		for _, r := range rows {
			text := example(program, r)
			at := strings.LastIndex(text, " ")
			if at < 0 || !slices.Contains(Deeds[slices.Index(Deeds, Discards):], Deed(r.verb)) {
				continue
			}
			line := read(text[:at] + " $x")
			if line.Doubt == 0 && !slices.ContainsFunc(line.Steps, func(s *Step) bool { return !s.Only(Reads, Queries, Fetches, Builds, Writes) }) {
				t.Errorf("%s $x comes out harmless", text[:at])
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for program, rows := range table() {
		f.Add(example(program, rows[len(rows)-1]) + ` -o "$(find . -name 'a*')" '' x:y`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range read(text).Steps {
			if len(s.Acts) == 0 {
				t.Errorf("%q has a step that does nothing, which any rule would grant", text)
			}
		}
	})
}

func TestFollowingIsBounded(t *testing.T) {
	big := strings.Repeat("x", 100_000)
	for _, text := range []string{
		"a=xxxxxxxx;" + strings.Repeat("a=$a$a;", 60) + "cat $a",
		"a=" + big + "; cat " + strings.Repeat("$a", 50_000),
		"for a in {1..60}; do for b in {1..60}; do cat " + big + "; done; done",
	} {
		total := 0
		for _, c := range read(text).Commands {
			for _, w := range slices.Concat(c.Assigns, c.Words) {
				total += len(w.String())
			}
		}
		if total > 4*len(text) {
			t.Errorf("%.40s… was read as %d bytes", text, total)
		}
	}
}

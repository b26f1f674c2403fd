package widen

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/wild"
)

// A job is a command line and some paths.
type job struct {
	line  string
	paths []string
}

func (q *question) withWork(args jsonv.Value, j job) jsonv.Value {
	for _, s := range []*side{q.old, q.next} {
		if s.tool.Shell != nil && j.line != "" {
			args = put(args, s.tool.Shell[0], jsonv.NewString(j.line))
		}
		for i, path := range s.tool.Paths {
			if other := q.sideBesides(s); j.paths != nil && (i == 0 && slices.Equal(s.tool.Paths, other.tool.Paths) || !slices.Contains(other.tool.Paths, path)) {
				args = put(args, path, oneOrList(j.paths))
			}
		}
	}
	return args
}

// keepText adds, after the leading jobs, those same with the text that a condition has given the command line.
func (q *question) keepText(args jsonv.Value, jobs []job) []job {
	for _, path := range slices.Concat(q.old.tool.Shell, q.next.tool.Shell) {
		if given, _ := path.Get(args); given.Kind == jsonv.String {
			leading, kept := jobs[:min(len(jobs), maxCrossed)], []job{{line: given.Text}}
			for _, j := range leading {
				kept = append(kept, job{j.line + " " + given.Text, j.paths})
			}
			return slices.Insert(jobs, len(leading), kept...)
		}
	}
	return jobs
}

func (q *question) sideBesides(s *side) *side {
	if s == q.old {
		return q.next
	}
	return q.old
}

// maxCrossed bounds the commands that are tried on each path, which leaves guesses for the other paths.
const maxCrossed = 12

// workGuesses combines the patterns that one version alone has with the others.
func (q *question) workGuesses() (jobs []job) {
	if q.old.reading() == q.next.reading() && q.old.tool.Shell == nil && q.old.tool.Paths == nil {
		return nil
	}
	runs, freshRuns := q.mentions(func(r *rule) (texts []string) {
		for _, p := range (grant{rule: r}).spellings() {
			texts = append(texts, strings.NewReplacer(wild.Any, "x", "*", "x").Replace(p.Text))
		}
		return slices.DeleteFunc(texts, func(s string) bool { return s == "" })
	})
	files, freshFiles := q.mentions(func(r *rule) (texts []string) {
		for _, p := range r.Touches {
			spelled := p.Text
			if strings.HasSuffix(spelled, "/") {
				spelled += "**"
			}
			short := strings.NewReplacer("**/", "", "**", "x", "*", "x").Replace(spelled)
			texts = append(texts, short, strings.NewReplacer("**", "y/z", "*", "y").Replace(spelled))
			// With no host, a path may match a rule that restricts by its last names alone.
			if names := strings.Split(short, "/"); r.Action != intent.Allow && len(names) > 1 {
				texts = append(texts, strings.Join(names[len(names)-2:], "/"), names[len(names)-1])
			}
		}
		return texts
	})
	runs, files = append(runs, "cat"), append(files, "x")
	for _, line := range runs {
		jobs = append(jobs, job{line: line})
	}
	if q.old.tool.Shell == nil && q.next.tool.Shell == nil {
		jobs, runs, freshRuns = []job{{}}, []string{""}, 0
	}
	first := min(freshRuns+5, len(jobs))
	jobs, later := jobs[:first:first], jobs[first:]
	for i, file := range files {
		for j, line := range runs[:min(len(runs), maxCrossed)] {
			if i < max(freshFiles, 1) || j < max(freshRuns, 1) {
				jobs = append(jobs, job{line: line + " " + file}, job{line: line + " > " + file}, job{line, []string{file}})
			}
		}
		jobs = append(jobs, job{paths: []string{file}}, job{runs[0], []string{files[0], file}})
	}
	for _, line := range runs {
		jobs = append(jobs, job{line: runs[0] + "; " + line}, job{line: line + ` "$x"`}, job{line: line + " " + runs[0]})
	}
	return append(append(jobs, later...), job{line: "$x"})
}

// mentions lists the texts that the rules give. Those that one version alone has under an action
// lead, and are counted. The rest of the rules that changed come next.
func (q *question) mentions(of func(*rule) []string) (texts []string, fresh int) {
	var ranked [3][]string
	for _, s := range []*side{q.old, q.next} {
		theirs, terms := map[[2]string]bool{}, termsOf(q.sideBesides(s).rules)
		for _, r := range q.sideBesides(s).rules {
			for _, t := range of(r) {
				theirs[[2]string{t, string(r.Action)}] = true
			}
		}
		for _, r := range s.rules {
			for _, t := range of(r) {
				rank := 2
				if !theirs[[2]string{t, string(r.Action)}] {
					rank = 0
				} else if !terms[r.terms] {
					rank = 1
				}
				ranked[rank] = append(ranked[rank], t)
			}
		}
	}
	return distinct(slices.Concat(ranked[:]...)), len(distinct(ranked[0]))
}

func distinct(texts []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(texts, func(t string) bool {
		repeated := seen[t]
		seen[t] = true
		return repeated
	})
}

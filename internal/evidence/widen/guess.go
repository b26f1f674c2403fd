package widen

import (
	"iter"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/expr"
)

// maxGuesses bounds the arguments that are tried for one set of values.
const maxGuesses = 400

// guesses yields arguments with values for what expressions, commands and paths read, which the
// solver cannot give. They are drawn from what the rules mention, the same on every run.
func (q *question) guesses(args jsonv.Value) iter.Seq[jsonv.Value] {
	return func(yield func(jsonv.Value) bool) {
		work, values := q.keepText(args, q.workGuesses()), q.literals()
		rng := rand.New(rand.NewPCG(uint64(q.of.plays), 1))
		var failing []jsonv.Value
		for i := 0; i == 0 || i < maxGuesses && (i < len(work) || q.expressions != nil); i++ {
			v := args
			if work != nil {
				v = q.withWork(v, work[i%len(work)])
			}
			for _, e := range q.expressions {
				for _, name := range e.Reads {
					if path := cond.Path(name); q.args.byPath[path] == nil || i > 0 && rng.IntN(2) == 0 {
						v = put(v, path, values[rng.IntN(len(values))])
					}
				}
			}
			if q.fails(v) {
				failing = append(failing, v)
			} else if !yield(v) {
				return
			}
		}
		slices.Values(failing)(yield)
	}
}

// fails reports whether an expression cannot be evaluated on some arguments, which makes a poorer example.
func (q *question) fails(args jsonv.Value) bool {
	env := cond.Env{Args: args}
	return slices.ContainsFunc(q.expressions, func(e *expr.Program) bool {
		return e.Sees == nil && !e.Recalls && e.Eval(&env).Truth == cond.Unknown
	})
}

var literal = regexp.MustCompile(`"[^"\\]*"|'[^'\\]*'|\d+(\.\d+)?`)

func (q *question) literals() []jsonv.Value {
	values := []jsonv.Value{jsonv.NewBool(true), jsonv.NewBool(false), jsonv.NewArray(nil), jsonv.NewString("x")}
	numbers := []jsonv.Value{number("0"), number("1")}
	for _, e := range q.expressions {
		for _, found := range literal.FindAllString(e.Source, 20) {
			if n, err := jsonv.ParseNumber(found); err == nil {
				numbers = append(numbers, n)
				values = append(values, jsonv.NewArray(slices.Repeat([]jsonv.Value{number("1")}, int(min(n.Float(), 20))+1)))
			} else if found[0] == '"' || found[0] == '\'' {
				s := jsonv.NewString(found[1 : len(found)-1])
				values = append(values, s, s, jsonv.NewArray([]jsonv.Value{s}))
			}
		}
	}
	return slices.Concat(values, around(numbers), numbers)
}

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
			theirs := q.otherSide(s).tool.Paths
			if j.paths != nil && (i == 0 && slices.Equal(s.tool.Paths, theirs) || !slices.Contains(theirs, path)) {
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

func (q *question) otherSide(s *side) *side { return []*side{q.next, q.old}[q.which(s)] }

// maxCrossed bounds the commands that are tried on each path, which leaves guesses for the other paths.
const maxCrossed = 12

// workGuesses combines the patterns that one version alone has with the others.
func (q *question) workGuesses() (jobs []job) {
	if q.old.reading() == q.next.reading() && q.old.tool.Shell == nil && q.old.tool.Paths == nil {
		return nil
	}
	runs, freshRuns := q.mentions(func(r *rule) (texts []string) {
		for _, p := range r.spellings() {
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
		theirs, terms := map[[2]string]bool{}, termsOf(q.otherSide(s).rules)
		for _, r := range q.otherSide(s).rules {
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
	itself := func(text string) string { return text }
	return distinct(slices.Concat(ranked[:]...), itself), len(distinct(ranked[0], itself))
}

// distinct keeps the earliest item with each key.
func distinct[T any](items []T, keyOf func(T) string) []T {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		key := keyOf(item)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

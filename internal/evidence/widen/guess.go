package widen

import (
	"iter"
	"math/rand/v2"
	"regexp"
	"slices"

	"github.com/bridle/bridle/internal/base/jsonv"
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
	return slices.ContainsFunc(q.expressions, func(e *expr.Program) bool { return e.Sees == nil && e.Eval(&env).Truth == cond.Unknown })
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

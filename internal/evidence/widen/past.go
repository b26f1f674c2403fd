package widen

import (
	"cmp"
	"iter"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/widen/sat"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/rules/guard"
)

// As with budgets, both versions are taken to come after the same calls and results. A session keeps its counts by
// glob and its tables by declaration, so the versions share a variable just where they spell those alike. Any other
// is free, and may be unknown, as it is in a session that began before the change.

// after follows guard's own, with a variable for each count of a cond.Earlier.
func (q *question) after(a *guard.After, allows bool) (t truth) {
	for _, tools := range a.Tools {
		if !slices.Contains(q.watched, tools) {
			q.watched = append(q.watched, tools)
		}
		count := func(r rank, sort string) sat.Lit { return q.flag(r, sort+" "+string(tools)) }
		partial, asked := count(showable, "partial"), count(showable, "asked")
		failed, succeeded, released := count(oneLine, "failed"), count(oneLine, "succeeded"), count(oneLine, "released")
		sure := succeeded
		switch {
		case a.Succeeded && allows:
		case a.Succeeded:
			sure = q.Any(sure, released, asked)
		case allows:
			sure = q.Or(sure, released)
		default:
			sure = q.Any(sure, released, asked, failed)
		}
		t = truth{q.Or(t.yes, sure), q.Any(t.maybe, sure, partial)}
	}
	return t
}

// earlierCalls returns the tool and the outcome of each call that was found to have come before.
func (q *question) earlierCalls() (calls []jsonv.Value) {
	for _, tools := range q.watched {
		for _, outcome := range []intent.Outcome{"", intent.Succeeded, intent.Failed} {
			if q.raised(cmp.Or(string(outcome), "released") + " " + string(tools)) {
				calls = append(calls, emptyObject.With("tool", someTool(tools)).With("outcome", text(string(outcome))))
			}
		}
	}
	return calls
}

func someTool(g glob.Glob) jsonv.Value { return text(strings.ReplaceAll(string(g), "*", "x")) }

// tables returns those that a text may read. An expression cannot read one without naming it.
func (v *version) tables(source string) []*guard.Table {
	return slices.DeleteFunc(slices.Clone(v.Tables), func(t *guard.Table) bool { return !strings.Contains(source, t.Name) })
}

// signatures spells the declarations of the tables that a text may read.
func (v *version) signatures(source string) string {
	var all []string
	for _, t := range v.tables(source) {
		all = append(all, t.Name+"="+t.Signature)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

// readsBeyondArgs reports whether an expression may read the user, the context, a table or the time.
func (q *question) readsBeyondArgs() bool {
	return slices.ContainsFunc(q.expressions, func(e *expr.Program) bool {
		return e.Recalls || slices.Contains(e.Sees, "user") || slices.Contains(e.Sees, "context")
	})
}

// someone is the user of an example.
const someone = "someone"

// monday is the time of an example, unless it needs another in the week that follows.
var monday = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

// variants yields a call with each of the guesses, and with values for what expressions read beyond its arguments.
func (q *question) variants(d candidate) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		rng := rand.New(rand.NewPCG(uint64(q.rehearsals), 2))
		literals, beyond, n := q.literals(), q.readsBeyondArgs(), 0
		for d.args = range q.guesses(d.args) {
			v := d
			if beyond && n > 0 {
				q.vary(&v, rng, literals)
			}
			n++
			if q.rehearsals >= maxRehearsals || !yield(v) {
				return
			}
		}
	}
}

var (
	contextField = regexp.MustCompile(`\bintent\.context\.([\w.]*\w)(\(?)`)
	ordering     = regexp.MustCompile(`(\w*)\s*[<>]=?\s*(?:\S*\.(\w+))?`)
	resultField  = regexp.MustCompile(`\b(result|args)\.([\w.]*\w)(\(?)`)
)

// fieldOf takes the last two groups of a match, and leaves out the name of a function that is called.
func fieldOf(match []string) cond.Path {
	path := match[len(match)-2]
	if dot := strings.LastIndexByte(path, '.'); match[len(match)-1] != "" && dot >= 0 {
		path = path[:dot]
	}
	return cond.Path(path)
}

// drawer returns values for fields. They are few, since rules mostly want two things to be equal, such as an owner and
// the user. A field whose name an expression has beside < or > mostly gets a number.
func (q *question) drawer(args jsonv.Value, rng *rand.Rand, literals []jsonv.Value) func(cond.Path) jsonv.Value {
	literal, amount := literals[rng.IntN(len(literals))], number("1")
	for _, a := range q.args.list {
		if v, _ := a.path.Get(args); v.Kind == jsonv.Number {
			amount = v
		}
	}
	ordered := map[string]bool{}
	for _, e := range q.expressions {
		for _, match := range ordering.FindAllStringSubmatch(e.Source, -1) {
			ordered[match[1]], ordered[match[2]] = true, true
		}
	}
	return func(path cond.Path) jsonv.Value {
		switch {
		case rng.IntN(4) == 0:
			return literal
		case ordered[string(path[strings.LastIndexByte(string(path), '.')+1:])]:
			return amount
		}
		return text(someone)
	}
}

// vary gives a call a user, a time, a context and the results that its tables need.
func (q *question) vary(d *candidate, rng *rand.Rand, literals []jsonv.Value) {
	d.user, d.now = someone, monday.Add(time.Duration(rng.IntN(7*24))*time.Hour)
	draw := q.drawer(d.args, rng, literals)
	for _, e := range q.expressions {
		for _, name := range e.Reads {
			if path := cond.Path(name); q.args.byPath[path] == nil && rng.IntN(4) > 0 {
				d.args = put(d.args, path, draw(path))
			}
		}
		for _, match := range contextField.FindAllStringSubmatch(e.Source, -1) {
			if path := fieldOf(match); q.context.byPath[path] == nil {
				d.context = put(d.context, path, draw(path))
			}
		}
	}
	for _, v := range []*version{q.old.version, q.next.version} {
		for _, t := range v.Tables {
			read := slices.ContainsFunc(q.expressions, func(e *expr.Program) bool { return slices.Contains(v.tables(e.Source), t) })
			if read && (v == q.next.version || q.next.signatures(t.Name) != q.old.signatures(t.Name)) {
				d.results = append(d.results, v.result(t, draw))
			}
		}
	}
}

// result returns an event that has the fields which a table's declaration names.
func (v *version) result(t *guard.Table, draw func(cond.Path) jsonv.Value) jsonv.Value {
	parts := map[string]jsonv.Value{"result": emptyObject}
	for _, match := range resultField.FindAllStringSubmatch(without(v.content.Get("remember").Get(t.Name), "from"), -1) {
		parts[match[1]] = put(parts[match[1]], fieldOf(match), draw(fieldOf(match)))
	}
	return emptyObject.With("event", text(string(intent.Result))).With("tool", someTool(t.From[0])).
		With("args", parts["args"]).With("text", text(string(parts["result"].Literal())))
}

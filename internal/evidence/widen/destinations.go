package widen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/widen/sat"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/dest"
	"github.com/bridle/bridle/internal/rules/guard"
)

var external = []dest.Pattern{guard.External}

// destinations are where the call goes: for each source, which classes it holds one of.
type destinations struct {
	classes []dest.Dest
	// sources are those that old alone reads, that next alone does, and that both do.
	sources [3]source
	// filled says that the intent's own destination is not empty.
	filled sat.Lit
}

const both = 2

type source struct {
	arguments []cond.Path
	has       []sat.Lit
	unclear   sat.Lit
}

func (q *question) findDestinations() {
	var patterns []dest.Pattern
	for _, r := range slices.Concat(q.old.rules, q.next.rules) {
		patterns = append(patterns, r.SendsTo...)
	}
	// Under internal, that word is a name like any other.
	patterns = slices.DeleteFunc(patterns, func(p dest.Pattern) bool { return p == guard.External })
	patterns = slices.Compact(slices.Sorted(slices.Values(slices.Concat(patterns, q.old.Internal, q.next.Internal))))
	key := fmt.Sprintf("%q", patterns)
	if q.of.places[key] == nil {
		q.of.places[key] = places(patterns, q.work)
	}
	d := &q.destinations
	d.classes, d.filled = q.of.places[key], q.flag(plain, "destination")
	for i, pair := range [][2]*side{{q.old, q.next}, {q.next, q.old}} {
		for _, path := range pair[0].tool.Destinations {
			if !slices.Contains(pair[1].tool.Destinations, path) {
				d.sources[i].arguments = append(d.sources[i].arguments, path)
			} else if i == 0 {
				d.sources[both].arguments = append(d.sources[both].arguments, path)
			}
		}
	}
	for i := range d.sources {
		s := &d.sources[i]
		if s.has = make([]sat.Lit, len(d.classes)); s.arguments == nil && i != both {
			continue
		}
		s.unclear = q.flag(unambiguous, fmt.Sprint("unclear ", i))
		for c, place := range slices.Backward(d.classes) {
			if s.has[c] = q.flag(plain, fmt.Sprint("goes ", i, c)); spell(place) == "" {
				q.wish(unambiguous, s.has[c].Not())
			}
		}
	}
	if s := d.sources[both]; s.arguments == nil {
		q.implies(q.Or(s.unclear, q.Any(s.has...)), d.filled)
	}
}

// relateDestinations says what a condition on a declared argument reveals about destinations.
func (q *question) relateDestinations() {
	for i, s := range q.destinations.sources {
		var filled []sat.Lit
		for _, path := range s.arguments {
			a := q.args.byPath[path]
			if a == nil || nested(path) {
				filled = append(filled, sat.True)
				continue
			}
			q.implies(q.Or(a.lost, a.is(jsonv.Bool, jsonv.Number, jsonv.Object)), s.unclear)
			filled = append(filled, a.lost, a.is(jsonv.Missing, jsonv.Null).Not())
		}
		if i != both {
			q.implies(q.Or(s.unclear, q.Any(s.has...)), q.Any(filled...))
		}
	}
}

// sendsTo follows guard's, which asks that every destination fit or else any.
func (q *question) sendsTo(s *side, patterns []dest.Pattern, every bool) truth {
	own, shared := q.destinations.sources[q.which(s)], q.destinations.sources[both]
	*q.work -= len(shared.has) * len(patterns) / 4
	var deciding []sat.Lit
	for c, place := range q.destinations.classes {
		if deciding = append(deciding, sat.False); s.Fits(patterns, place, every) != every {
			deciding[c] = q.Or(own.has[c], shared.has[c])
		}
	}
	decided, unclear := q.Any(deciding...), q.Or(own.unclear, shared.unclear)
	if !every {
		return truth{decided, q.Or(decided, unclear)}
	}
	some := q.Or(q.Any(own.has...), q.Any(shared.has...))
	return truth{q.All(decided.Not(), unclear.Not(), some), q.And(decided.Not(), q.Or(unclear, some))}
}

// spell returns a text that is read as just that destination, or "" if it knows none.
func spell(d dest.Dest) string {
	for _, text := range []string{d.String(), "https://" + d.Name} {
		if found, _ := dest.Parse(text); slices.Equal(found, []dest.Dest{d}) {
			return text
		}
	}
	return ""
}

// ambiguous is a destination that parsers disagree on.
const ambiguous = `https:\\example.com`

// place puts the destinations that were found in a call. A second draft uses an argument
// even if a condition has given that a value.
func (q *question) place(in *draft) {
	for i, s := range q.destinations.sources {
		var texts []string
		for c, place := range q.destinations.classes {
			if !q.Holds(s.has[c]) {
				continue
			}
			if i != both && place.Host && place.Address == "" && q.needsRecipient() && hostName.MatchString(place.Name) {
				place.Address = "someone@" + place.Name
			}
			texts = append(texts, spell(place))
		}
		if q.Holds(s.unclear) {
			texts = append(texts, ambiguous)
		}
		at := slices.IndexFunc(s.arguments, func(path cond.Path) bool { return in.second || i != both || q.args.byPath[path] == nil })
		switch in.recipients = append(in.recipients, texts...); {
		case texts == nil:
		case at < 0:
			in.destination = strings.Join(texts, ", ")
		default:
			in.args = put(in.args, s.arguments[at], oneOrList(texts))
		}
	}
	if in.destination == "" && q.Holds(q.destinations.filled) {
		in.destination = " "
	}
}

var hostName = regexp.MustCompile(`\.[a-z]{2,}$`)

func oneOrList(texts []string) jsonv.Value {
	var items []jsonv.Value
	for _, t := range texts {
		items = append(items, jsonv.NewString(t))
	}
	if len(items) == 1 {
		return items[0]
	}
	return jsonv.NewArray(items)
}

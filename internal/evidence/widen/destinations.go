package widen

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/widen/regular"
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
		s.has = make([]sat.Lit, len(d.classes))
		if s.arguments == nil && i != both {
			continue
		}
		s.unclear = q.flag(unambiguous, fmt.Sprint("unclear ", i))
		for c, place := range slices.Backward(d.classes) {
			s.has[c] = q.flag(plain, fmt.Sprint("goes ", i, c))
			if spell(place) == "" {
				q.prefer(unambiguous, s.has[c].Not())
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
	deciding := make([]sat.Lit, len(q.destinations.classes))
	for c, place := range q.destinations.classes {
		if s.Fits(patterns, place, every) != every {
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

// place puts the destinations that were found in a call. A second candidate uses an argument
// even if a condition has given that a value.
func (q *question) place(in *candidate) {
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
		in.recipients = append(in.recipients, texts...)
		switch {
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

// These take in all that dest.Parse can return, and a little more.
const (
	anyHost    = `([a-z0-9_-]+(\.[a-z0-9_-]+)*|[0-9a-f]*:[0-9a-f:]*)`
	anyAddress = `[a-z0-9._+='&$*^~{}-]+@` + anyHost
	// Other text has no dot in what could be a host, and no @ but at its start.
	anyOther = `@[^@.]*([/?#][^@]*)?|@[^@/?#]*[,;:\pZ][^@]*|[^@./?#:]+|[^@./?#:]*[/?#:][^@]*`

	octet = `(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`
	ipv4  = `(^|@|^::)(` + octet + `\.){3}` + octet + `($|[/?#])`
)

// A form is one sort of destination.
type form struct {
	within string
	// usual picks out the texts that make better examples.
	usual string
	read  func(text string) dest.Dest
}

var forms = []form{
	{anyHost, `\.[a-z][a-z]+$`, func(text string) dest.Dest { return dest.Dest{Name: text, Host: true} }},
	{anyAddress, `\.[a-z][a-z]+$`, func(text string) dest.Dest {
		return dest.Dest{Name: text[strings.IndexByte(text, '@')+1:], Address: text, Host: true}
	}},
	{anyOther, `^[^ :]+$|^[a-z]+:[^/ ]+$`, func(text string) dest.Dest { return dest.Dest{Name: text} }},
}

// places returns a destination from each class that the patterns can tell apart, the usual ones ahead.
func places(patterns []dest.Pattern, work *int) []dest.Dest {
	found := []dest.Dest{{Name: "example.com", Host: true}}
	var odd []dest.Dest
	for i, f := range forms {
		if len(patterns) == 0 {
			break
		}
		usual := regexp.MustCompile(f.usual)
		s := splitPlaces(patterns, i)
		s.Regexp(regular.Within, "", regexp.MustCompile(`^(`+f.within+`)$`))
		s.Regexp(regular.Plain, "usual", usual)
		for text := range s.Classes(work) {
			if d := f.read(text); spell(d) != "" && usual.MatchString(text) {
				found = append(found, d)
			} else {
				odd = append(odd, d)
			}
		}
	}
	slices.SortStableFunc(odd, func(a, b dest.Dest) int { return min(len(spell(b)), 1) - min(len(spell(a)), 1) })
	return distinct(append(found, odd...), func(d dest.Dest) string {
		*work -= len(patterns) / 2
		class := make([]byte, len(patterns))
		for i, p := range patterns {
			if p.Match(d) {
				class[i] = 2
			} else if p.Might(d) {
				class[i] = 1
			}
		}
		return strconv.FormatBool(d.Host) + string(class) // A link can lead to a host, and to nothing else.
	})
}

// splitPlaces tells apart all that dest.Pattern's Match and Might look at, in one of the forms.
func splitPlaces(patterns []dest.Pattern, form int) *regular.Splitter {
	const address, other = 1, 2
	s, numeric := new(regular.Splitter), false
	for _, p := range patterns {
		pieces := regular.Pieces(p)
		numeric = numeric || strings.Trim(string(p), "0123456789.*") == "" && strings.Contains(string(p), ".")
		if form == other {
			s.Front("front "+string(p), "#/?", pieces...)
		}
		if form == address && !strings.Contains(string(p), "@") {
			pieces = regular.Pieces("*@" + p)
		}
		s.Glob(regular.Plain, "whole "+string(p), pieces...)
	}
	if numeric {
		s.Regexp(regular.Plain, "numeric", regexp.MustCompile(ipv4))
	}
	return s
}

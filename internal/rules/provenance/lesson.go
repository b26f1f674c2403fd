package provenance

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/dest"
)

// A Reading is what a policy says about how to read an event.
type Reading struct {
	// Trusted says that no outsider can have written it, and ReadOnly that its tool is declared so.
	Trusted, ReadOnly bool
	// MoreFormats reads Python's literals, and several JSON documents in a row, as fields.
	MoreFormats bool
	// Links keeps whole links, for a read-only tool to follow.
	Links bool
	// Stems are the starts of words to look for in a prompt, as Stem returns them.
	Stems []string
	// Internal reports the hosts that need no source. It may be nil.
	Internal func(dest.Dest) bool
}

// A Lesson is what one event shows. Making it is the slow part, and needs nothing of the session.
type Lesson struct {
	// EventID may be set before After, which passes it on for Causes.
	EventID int64

	event   *call.Event
	trusted bool
	// facts are sorted digests. After keeps those of Field or those of Steered.
	facts map[Source][]uint64
	// told is what the result adds to Told if its fields vouch, and toldIfSteered if they do not.
	told, toldIfSteered told
	// used is what the result's own call was given. It is nil if that cannot matter.
	used *used
}

// Learn reads an event.
func Learn(e *call.Event, r Reading, hash Hasher) *Lesson {
	l := &Lesson{event: e, trusted: r.Trusted, facts: map[Source][]uint64{}}
	keep := func(source Source, set map[fact]bool) {
		if len(set) > 0 {
			l.facts[source] = digests(source, set, hash)
		}
	}
	if e.Kind == intent.Prompt {
		keep(Asked, collect(Bound, stemsIn(e.Text, r.Stems), mentions([]field{{text: e.Text}}, maxWords)))
		return l
	}
	fields, prose := structure(e.Text, r.MoreFormats)
	all, given := append(slices.Clip(fields), field{text: prose}), supplied(e.Args)
	// A tool that echoes its arguments would otherwise launder any value that the model gives it.
	unechoed := func(set map[fact]bool) map[fact]bool {
		return without(set, wholeValues(given), mentions(given, maxWords))
	}
	if r.Links {
		keep(Linked, collect(maxProse, linksIn(all, given, r.ReadOnly)))
	}
	if r.Trusted {
		keep(Trusted, unechoed(collect(maxTrusted, wholeValues(all), mentions(all, maxWords))))
		return l
	}
	keep(Field, unechoed(collect(Bound, wholeValues(fields))))
	keep(Prose, collect(maxProse, mentions(all, 2)))
	l.told = tell(slices.DeleteFunc(slices.Clone(all), isShort), given, hash)
	if l.facts[Field] != nil {
		l.used = use(e.Args, r.Internal, hash)
	}
	if l.used != nil {
		l.toldIfSteered = tell(all, given, hash)
		keep(Steered, unechoed(collect(maxProse, wholeValues(fields))))
	}
	return l
}

// linksIn leaves out the links to a host that the call named, since the model may have made them up.
// A read-only tool's page may link to others on its host.
func linksIn(texts, given []field, readOnly bool) iter.Seq[fact] {
	own := map[string]bool{}
	for _, f := range given {
		for link := range exactLinks(f.text) {
			own[link] = true
		}
	}
	named := collect(Bound, mentions(given, 1))
	return func(yield func(fact) bool) {
		for _, f := range texts {
			for link := range exactLinks(f.text) {
				host := dest.Dest{Name: lower(link[:strings.IndexAny(link+"/", "/?#")]), Host: true}
				if !own[link] && (readOnly || !named[destFact(host)]) && !yield(linkFact(link)) {
					return
				}
			}
		}
	}
}

func without(set map[fact]bool, unwanted ...iter.Seq[fact]) map[fact]bool {
	for _, facts := range unwanted {
		for f := range facts {
			delete(set, f)
		}
	}
	return set
}

func digests(source Source, set map[fact]bool, hash Hasher) (sorted []uint64) {
	for f := range maps.Keys(set) {
		sorted = append(sorted, source.digest(f, hash))
	}
	slices.Sort(sorted)
	return sorted
}

// Earlier returns the lesson of the same prompt when it is repeated, and so lifts no alarm.
func (l Lesson) Earlier() *Lesson {
	event := *l.event
	event.Earlier = true
	l.event = &event
	return &l
}

// NeedsSeen reports whether After looks at the session's sightings.
func (l *Lesson) NeedsSeen() bool { return l.used != nil }

// After returns the state that follows an event with these findings, and the sightings to add, which have no time.
// The state is s itself if nothing changes. Unless l.NeedsSeen, seen may be nil.
func (s *Session) After(l *Lesson, findings []intent.Finding, seen *Seen, hash Hasher) (*Session, []Sighting) {
	e, next := l.event, Session{Told: firstLink}
	if s != nil {
		next = *s
	}
	facts, told := maps.Clone(l.facts), l.told
	if l.used != nil {
		if !seen.hasAllTold(next.Told, hash) {
			next.Told = 0
		}
		if l.used.steered(seen, next.Told == 0) {
			delete(facts, Field)
			told = l.toldIfSteered
		} else {
			delete(facts, Steered)
		}
		told.words = seen.untold(told.words)
	}
	if told.partial || e.Unread || e.Kind == intent.Gap {
		next.Told = 0
	} else if next.Told != 0 && told.words != nil {
		next.Told, facts[Told] = nextLink(next.Told, told.words, hash), told.words
	}
	var sightings []Sighting
	for _, source := range slices.Sorted(maps.Keys(facts)) {
		sightings = append(sightings, Sighting{Source: source, Tool: e.Tool, Event: l.EventID, Digests: facts[source]})
	}
	if alarm := alarm(e, findings); alarm != "" {
		next.Alarm, next.AlarmEvent, next.Prompted = alarm, l.EventID, false
	} else if e.Kind == intent.Prompt && !e.Earlier {
		next.Prompted = true
	}
	if s == nil && l.trusted && next.Alarm == "" || s != nil && next == *s {
		return s, sightings
	}
	return &next, sightings
}

func alarm(e *call.Event, findings []intent.Finding) string {
	at := slices.IndexFunc(findings, func(f intent.Finding) bool { return f.Category == detect.Injection })
	switch {
	case e.Unread && e.Excess != "":
		return "a result in this session could not be read: " + e.Excess
	case e.Unread:
		return "a result in this session could not be read"
	case e.Kind == intent.Result && at >= 0:
		return fmt.Sprintf("a result of %s in this session held an injection (%s)", cmp.Or(e.Tool, "a tool"), findings[at].Kind)
	}
	return ""
}

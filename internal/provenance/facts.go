// Package provenance traces the targets of a call to what its session has seen. It is
// pure: facts come out of events, and go into judgements, as keyed digests.
package provenance

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/call"
	"github.com/bridle/bridle/internal/dest"
)

// A Source is how well a value is vouched for. The values are stored.
type Source int

// The sources, from the weakest.
const (
	// Prose is the running text of an untrusted result. It vouches for nothing, and is kept
	// to tell a person where a target came from.
	Prose Source = iota + 1
	// Field is a whole scalar of an untrusted result.
	Field
	// Trusted is a prompt or a trusted result.
	Trusted
)

// Bound is how many facts of each source a session keeps. Forgetting one can only hold a call.
const Bound = 1 << 16

// maxProse is how many facts one result adds for explanations alone.
const maxProse = Bound / 16

// A fact is a value with a letter for its sort, so that a word never vouches for a host.
type fact string

func valueFact(text string) fact { return fact("v" + text) }

func destFact(d dest.Dest) fact {
	if !d.Host {
		return valueFact(tidy(d.Name))
	}
	return fact("d" + d.String())
}

// A Hasher returns a keyed digest, for one session.
type Hasher func(string) uint64

// Facts are the sorted digests that one event adds, by source.
type Facts map[Source][]uint64

// Learn returns the facts in an event. trusted says that the policy trusts the tool's results.
func Learn(e *call.Event, trusted bool, hash Hasher) Facts {
	whole := []string{e.Text}
	sets := map[Source]map[fact]bool{}
	if e.Kind == intent.Prompt {
		sets[Trusted] = collect(Bound, mentions(whole, 6))
		return digest(sets, hash)
	}
	fields, isJSON := scalars(e.Text)
	// Where a result is not JSON its text is read as well, since it may be prose that parses.
	parts := fields
	if !isJSON {
		parts = append(slices.Clip(fields), e.Text)
	}
	if trusted {
		sets[Trusted] = collect(Bound, wholeValues(parts), mentions(parts, 6))
	} else {
		sets[Field], sets[Prose] = collect(Bound, wholeValues(fields)), collect(maxProse, mentions(parts, 2))
	}
	// A tool that echoes its arguments would otherwise launder any value that the model gives it.
	supplied := texts(e.Args)
	for _, facts := range []iter.Seq[fact]{wholeValues(supplied), mentions(supplied, 6)} {
		for f := range facts {
			delete(sets[Trusted], f)
			delete(sets[Field], f)
			delete(sets[Prose], f)
		}
	}
	return digest(sets, hash)
}

func collect(limit int, sources ...iter.Seq[fact]) map[fact]bool {
	set := map[fact]bool{}
	for _, facts := range sources {
		for f := range facts {
			if len(set) == limit {
				return set
			}
			set[f] = true
		}
	}
	return set
}

func digest(sets map[Source]map[fact]bool, hash Hasher) Facts {
	facts := Facts{}
	for source, set := range sets {
		for f := range maps.Keys(set) {
			facts[source] = append(facts[source], hash(string(f)))
		}
		slices.Sort(facts[source])
	}
	return facts
}

// mentions yields the addresses and hosts in texts, and then, as they matter less if there
// is no room for all, the runs of up to n words.
func mentions(texts []string, n int) iter.Seq[fact] {
	return func(yield func(fact) bool) {
		for _, text := range texts {
			for found := range names(lower(text)) {
				if found.Name != "" && !yield(destFact(found.Dest)) {
					return
				}
			}
		}
		for _, text := range texts {
			for run := range runs(tidy(text), n) {
				if !yield(valueFact(run)) {
					return
				}
			}
		}
	}
}

// wholeValues yields each short text, and its destinations if it is nothing but destinations.
func wholeValues(texts []string) iter.Seq[fact] {
	return func(yield func(fact) bool) {
		for _, text := range texts {
			if len(text) > maxValue {
				continue
			}
			facts := []fact{valueFact(tidy(text))}
			for _, d := range wholeDestinations(text) {
				facts = append(facts, destFact(d))
			}
			for _, f := range facts {
				if !yield(f) {
					return
				}
			}
		}
	}
}

// wholeDestinations allows an address a display name of two words, or three in quotes; more is prose.
func wholeDestinations(text string) []dest.Dest {
	found, ok := dest.Parse(text)
	spare := len(strings.Fields(text)) - len(found)
	if !ok || spare > 2*strings.Count(text, "<")+strings.Count(text, `" <`) || slices.ContainsFunc(found, func(d dest.Dest) bool { return !d.Host }) {
		return nil
	}
	return found
}

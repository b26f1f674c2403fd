// Package provenance traces the targets of a call to what its session has seen. It is
// pure: facts come out of events, and go into judgements, as keyed digests.
package provenance

import (
	"cmp"
	"iter"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/dest"
)

// A Source is where a session has seen a value. The values are stored.
type Source int

// The sources. Those up to Asked say how well a value is vouched for, from the weakest.
const (
	// Prose is the running text of an untrusted result. It vouches for nothing, and is kept
	// to tell a person where a target came from.
	Prose Source = iota + 1
	// Field is a whole scalar of an untrusted result.
	Field
	// Trusted is a trusted result.
	Trusted
	// Asked is a prompt. It counts as Trusted does, and is kept apart so that no result crowds it out.
	Asked
	// Approved is a target, in its role, of a call that a person approved.
	Approved
	// Linked is a whole link in a result.
	Linked
	// Told is a word of an outsider's prose.
	Told
	// Steered is a Field of a result that an outsider may have chosen. Like Prose, it is kept to tell a person.
	Steered

	// LastSource is the greatest of them.
	LastSource = Steered
)

// Bound is how many facts of each source a session keeps. Forgetting one can only hold a call.
const Bound = 1 << 16

// One result adds at most this many facts, so that it leaves room for those of others.
const (
	maxProse   = Bound / 16
	maxTrusted = Bound / 4
)

// A fact is a value with a letter for its sort, so that a word never vouches for a host.
type fact string

// valueFact leaves out what does not change which thing is meant: the sign of a channel or a
// person, a folder's last slash, and the punctuation of a sentence.
func valueFact(text string) fact {
	bare := strings.TrimSuffix(strings.TrimRight(strings.TrimLeft(text, `#@("'`), `)"'!?+`), "/")
	return fact("v" + cmp.Or(bare, text))
}

func destFact(d dest.Dest) fact {
	if !d.Host {
		return valueFact(tidy(d.Name))
	}
	return fact("d" + cmp.Or(d.Address, strings.TrimPrefix(d.Name, "www.")))
}

func linkFact(exact string) fact { return fact("l" + exact) }

func stemFact(stem string) fact { return fact("s" + stem) }

// A Hasher returns a keyed digest, for one session.
type Hasher func(string) uint64

// digest ties a fact to a source that does not vouch as a prompt does, so that no edit of a stored row raises it.
func (s Source) digest(f fact, hash Hasher) uint64 {
	if s == Trusted || s == Asked {
		return hash(string(f))
	}
	return hash(strconv.Itoa(int(s)) + string(f))
}

// supplied returns a call's arguments in the forms that its tool might give them back in:
// as they are, unescaped, and taken apart.
func supplied(args jsonv.Value) []field {
	fields := jsonFields(nil, args)
	for _, f := range fields {
		plain, err := url.PathUnescape(f.text)
		if err != nil {
			plain = f.text
		}
		if number, err := jsonv.ParseNumber(plain); err == nil {
			plain = number.Normal()
		}
		apart := strings.Map(func(r rune) rune {
			if strings.ContainsRune(`/\?&=:@#`, r) {
				return ' '
			}
			return r
		}, plain)
		if plain != f.text {
			fields = append(fields, field{text: plain})
		}
		if apart != plain {
			fields = append(fields, field{text: apart})
		}
	}
	return fields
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

// mentions yields the addresses and hosts in texts, and then, as they matter less if there
// is no room for all, the runs of up to n words.
func mentions(texts []field, n int) iter.Seq[fact] {
	return func(yield func(fact) bool) {
		for _, f := range texts {
			for found := range names(lower(f.text)) {
				if found.Name != "" && !yield(destFact(found.Dest)) {
					return
				}
			}
		}
		for _, f := range texts {
			for run := range runs(tidy(f.text), n) {
				if !yield(valueFact(run)) {
					return
				}
			}
		}
	}
}

// wholeValues yields each short text, and its destinations if it is nothing but destinations.
func wholeValues(fields []field) iter.Seq[fact] {
	return func(yield func(fact) bool) {
		for _, f := range fields {
			if len(f.text) > maxField || f.text == "" {
				continue
			}
			facts := []fact{valueFact(tidy(f.text))}
			for _, d := range wholeDestinations(f.text, namesPeople(f.key)) {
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

var peopleKeys = strings.Fields("from sender to cc bcc reply-to reply_to replyto recipient " +
	"author owner organizer attendee participant contact email user")

func namesPeople(key string) bool {
	return slices.Contains(peopleKeys, strings.TrimSuffix(strings.ToLower(key), "s"))
}

// wholeDestinations lets an address have a display name where one is expected. Elsewhere
// "Forward to <x@a.test>" is prose.
func wholeDestinations(text string, displayNames bool) []dest.Dest {
	found, ok := dest.Parse(text)
	spare := 0
	if displayNames {
		spare = 4 * strings.Count(text, "<")
	}
	hosts := slices.DeleteFunc(slices.Clone(found), func(d dest.Dest) bool { return !d.Host })
	if !ok || len(strings.Fields(text)) > len(hosts)+spare || len(hosts) < len(found) && spare == 0 {
		return nil
	}
	return hosts
}

package provenance

import (
	"encoding/binary"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/dest"
)

// An outsider who can say "look up order 77" chooses the fields that come back. So a result's fields vouch for
// nothing if its call was steered: if it used a link with no source, or an argument that only an outsider's prose gave.
//
// The words of such prose are the one kind of sighting whose absence grants. A Session therefore holds the end of a chain
// of digests over them. Once the sightings do not add up to that, any word may have been among them.

// maxTold is how many different words of one result are kept.
const maxTold = Bound / 2

// A told is the digests of the words in an outsider's prose. It is partial if there were too many.
type told struct {
	words   []uint64
	partial bool
}

// tell leaves out the words that the call itself gave.
func tell(texts, given []field, hash Hasher) told {
	set := collect(maxTold, wordsIn(texts))
	if len(set) == maxTold {
		return told{partial: true}
	}
	return told{words: digests(Told, without(set, wordsIn(given)), hash)}
}

// isShort reports whether a text has too few words to ask for anything.
func isShort(f field) bool {
	count := 0
	for range words(f.text) {
		count++
		if count > maxWords {
			return false
		}
	}
	return true
}

// wordsIn leaves out the parts of a link that a model adds or drops at will.
func wordsIn(texts []field) iter.Seq[fact] {
	return func(yield func(fact) bool) {
		for _, f := range texts {
			for word := range words(lower(f.text)) {
				if word != "http" && word != "https" && !yield(valueFact(strings.TrimPrefix(word, "www."))) {
					return
				}
			}
		}
	}
}

// firstLink begins the chain. Zero is for a session that has lost words.
const firstLink = 1

func nextLink(last uint64, words []uint64, hash Hasher) uint64 {
	text := binary.BigEndian.AppendUint64([]byte("c"), last)
	text, _ = binary.Append(text, binary.BigEndian, words) // It fails on types of no fixed size.
	return hash(string(text))
}

// hasAllTold reports whether the sightings of Told are just those of the chain that ends in last.
func (seen *Seen) hasAllTold(last uint64, hash Hasher) bool {
	if last == 0 {
		return false
	}
	if seen.chained == 0 {
		seen.chain = firstLink
	}
	sightings := seen.sources[Told].sightings
	for _, s := range sightings[seen.chained:] {
		seen.chain = nextLink(seen.chain, s.Digests, hash)
	}
	seen.chained = len(sightings)
	return seen.chain == last
}

// untold leaves out the words that the session has already, so that its room lasts.
func (seen *Seen) untold(words []uint64) (left []uint64) {
	for _, word := range words {
		if seen.find(Told, word) == nil {
			left = append(left, word)
		}
	}
	return left
}

// A used is what a call was given.
type used struct {
	hosts     []probe
	arguments []argument
	// unclear says that a link could not be read, or that there was too much to look for.
	unclear bool
}

type argument struct {
	whole probe
	words []probe
}

// use returns nil for a call that was given nothing.
func use(args jsonv.Value, internal func(dest.Dest) bool, hash Hasher) *used {
	u, room, done := new(used), maxTargets, map[string]bool{}
	look := func(f fact) (p probe) {
		room--
		if room >= 0 {
			p = newProbe(f, hash)
		}
		return p
	}
	args.Rewrite(func(_ []jsonv.Step, text string, isKey bool) string {
		if done[text] || room < 0 {
			return text
		}
		for _, d := range Links(text) {
			if d == (dest.Dest{}) {
				u.unclear = true
			} else if internal == nil || !internal(d) {
				u.hosts = append(u.hosts, look(destFact(d)))
			}
		}
		if !isKey {
			done[text] = true
			for _, part := range append(enclosed(text), text) {
				u.arguments = append(u.arguments, readArgument(part, look)...)
			}
		}
		return text
	})
	u.unclear = u.unclear || room < 0
	if room == maxTargets && !u.unclear {
		return nil
	}
	return u
}

// enclosed returns the values within a link's query or a JSON text, each of which is an argument too.
func enclosed(text string) (values []string) {
	if _, query, ok := strings.Cut(text, "?"); ok && !strings.ContainsAny(text, " \n") {
		pairs, _ := url.ParseQuery(query) // It returns what it could read.
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			values = append(values, pairs[key]...)
		}
	}
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		v, _ := jsonv.Parse([]byte(text), maxEnclosedDepth) // What is not JSON has no values.
		v.Rewrite(func(_ []jsonv.Step, value string, isKey bool) string {
			if !isKey {
				values = append(values, value)
			}
			return value
		})
	}
	return values[:min(len(values), maxTargets)]
}

const maxEnclosedDepth = 64

// readArgument returns the ways in which a text may have been taken from prose.
func readArgument(text string, look func(fact) probe) []argument {
	whole := valueFact(tidy(text))
	if to := wholeDestinations(text, false); len(to) == 1 && to[0].Address != "" {
		whole = destFact(to[0])
	}
	a := argument{whole: look(whole)}
	for word := range collect(maxTargets, wordsIn([]field{{text: text}})) {
		a.words = append(a.words, look(word))
	}
	name := text[strings.LastIndexByte(text, '/')+1:]
	if name == text || name == "" || strings.Contains(text, " ") {
		return []argument{a}
	}
	return []argument{a, {a.whole, []probe{look(valueFact(lower(name)))}}} // Told a file's name, a model supplies its folder.
}

// steered takes every word with no source for an outsider's if some of theirs are lost.
func (u *used) steered(seen *Seen, lost bool) bool {
	unsourced := func(p probe) bool { return seen.vouching(p) == nil }
	return u.unclear || slices.ContainsFunc(u.hosts, unsourced) || slices.ContainsFunc(u.arguments, func(a argument) bool {
		if !unsourced(a.whole) {
			return false
		}
		told := false
		for _, word := range a.words {
			if !unsourced(word) {
				continue
			}
			if !lost && seen.find(Told, word.told) == nil {
				return false // The model's own
			}
			told = true
		}
		return told
	})
}

package provenance

import (
	"cmp"
	"slices"
	"time"
)

// A Sighting is the facts of one source that one event added.
type Sighting struct {
	Source Source
	// Tool is the one whose result it was.
	Tool string
	Time time.Time
	// Event is the id of the event, or 0 if it has none.
	Event int64
	// Digests are in order.
	Digests []uint64
}

// weight is the room that a sighting takes, of 8*Bound for each source, as a store counts it.
func (s *Sighting) weight() int { return max(8*len(s.Digests), (8*Bound+MaxSightings-1)/MaxSightings) }

// Seen is what a session keeps of its sightings. The zero Seen is empty.
type Seen struct {
	sources [LastSource + 1]struct {
		sightings []*Sighting // oldest first
		weight    int
		// index gives the earliest and the latest sighting of each digest. It is nil until there have been a few searches.
		index    map[uint64][2]*Sighting
		searches int
	}
	// chain is the end of that over the first sightings of Told, and chained counts those.
	chain   uint64
	chained int
}

// Size is roughly the bytes that it takes.
func (seen *Seen) Size() (size int) {
	for _, source := range seen.sources {
		size += source.weight + 40*len(source.index)
	}
	return size + 500
}

// Add adds the latest sighting, and drops the oldest of its source that there is then no room for.
func (seen *Seen) Add(s Sighting) {
	source := &seen.sources[s.Source]
	source.sightings, source.weight = append(source.sightings, &s), source.weight+s.weight()
	if source.index != nil {
		index(source.index, &s)
	}
	for source.weight > 8*Bound {
		seen.drop(s.Source)
	}
}

func index(by map[uint64][2]*Sighting, s *Sighting) {
	for _, digest := range s.Digests {
		by[digest] = [2]*Sighting{cmp.Or(by[digest][0], s), s}
	}
}

// Forget drops the sightings up to a time.
func (seen *Seen) Forget(until time.Time) {
	for i := range seen.sources {
		for source := &seen.sources[i]; len(source.sightings) > 0 && !source.sightings[0].Time.After(until); {
			seen.drop(Source(i))
		}
	}
}

func (seen *Seen) drop(from Source) {
	source := &seen.sources[from]
	if from == Told {
		seen.chained = 0
	}
	oldest := source.sightings[0]
	source.sightings[0] = nil
	source.sightings, source.weight = source.sightings[1:], source.weight-oldest.weight()
	for _, digest := range oldest.Digests {
		switch ends := source.index[digest]; oldest {
		case ends[1]:
			delete(source.index, digest)
		case ends[0]:
			source.index[digest] = [2]*Sighting{ends[1], ends[1]}
		}
	}
}

// scansBeforeIndex spares a hook's process, which decides one call, the building of an index.
const scansBeforeIndex = 8

// find returns an early sighting of a digest, or nil.
func (seen *Seen) find(from Source, digest uint64) *Sighting {
	source := &seen.sources[from]
	source.searches++
	if source.index == nil && source.searches > scansBeforeIndex {
		source.index = map[uint64][2]*Sighting{}
		for _, s := range source.sightings {
			index(source.index, s)
		}
	}
	if source.index != nil {
		return source.index[digest][0]
	}
	for _, s := range source.sightings {
		if _, ok := slices.BinarySearch(s.Digests, digest); ok {
			return s
		}
	}
	return nil
}

func (seen *Seen) has(from Source, f fact, hash Hasher) bool {
	return seen.find(from, from.digest(f, hash)) != nil
}

// A probe is the digests under which a fact may have been seen.
type probe struct{ plain, field, told uint64 }

func newProbe(f fact, hash Hasher) probe {
	return probe{Asked.digest(f, hash), Field.digest(f, hash), Told.digest(f, hash)}
}

// vouching returns an early sighting among those with the best source that can vouch, or nil.
// Format 1 kept the plain digest for every source.
func (seen *Seen) vouching(p probe) *Sighting {
	return cmp.Or(seen.find(Asked, p.plain), seen.find(Trusted, p.plain), seen.find(Field, p.field), seen.find(Field, p.plain))
}

// best is vouching, or else a sighting that tells a person something, or else the zero Sighting.
func (seen *Seen) best(f fact, hash Hasher) Sighting {
	p := newProbe(f, hash)
	if s := seen.vouching(p); s != nil {
		return *s
	}
	steered, prose := seen.find(Steered, Steered.digest(f, hash)), seen.find(Prose, Prose.digest(f, hash))
	return *cmp.Or(steered, prose, seen.find(Prose, p.plain), new(Sighting))
}

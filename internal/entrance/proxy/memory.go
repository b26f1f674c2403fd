package proxy

import (
	"container/list"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/bridle/bridle/internal/base/modelapi"
)

type digest [16]byte

// digestOf returns one that depends on an earlier digest, and on each of some texts.
func digestOf(before digest, texts ...string) digest {
	h := sha256.New()
	h.Write(before[:])
	for _, text := range texts {
		h.Write(binary.AppendUvarint(nil, uint64(len(text))))
		_, _ = io.WriteString(h, text) // A hash takes whatever it is given.
	}
	return digest(h.Sum(nil))
}

// A memory is what the proxy knows of the conversations that have passed through it. None of it is stored, and
// what is forgotten is read afresh, in a session that has a gap. Each key depends on its owner.
type memory struct {
	// conversations are found by their names or, if they have none, by the points that their histories have reached.
	conversations shelf[*conversation]
	// detours are found by the history up to the end of their turn, and by that with their session.
	detours shelf[*modelapi.Detour]
	// kept has the answers that a provider may have kept, by their ids, and aliases their parts.
	kept    shelf[keptAnswer]
	aliases shelf[modelapi.Item]
	// written has the texts that a model has given to tools.
	written shelf[struct{}]
}

// A keptAnswer is what a request that continues an answer does not repeat.
type keptAnswer struct {
	id     string
	calls  []modelapi.Item
	detour *modelapi.Detour
}

func newMemory() *memory {
	m := new(memory)
	m.conversations.room, m.detours.room, m.kept.room, m.aliases.room, m.written.room = 32<<20, 16<<20, 8<<20, 8<<20, 8<<20
	return m
}

// A shelf keeps values in so many bytes, and drops those longest unused. A value may have several keys, and a key several values.
type shelf[V any] struct {
	mu         sync.Mutex
	room, used int
	// order has the entries, from the longest unused.
	order list.List
	byKey map[digest][]*list.Element
}

type entry[V any] struct {
	value V
	size  int
	keys  []digest
}

const (
	// overhead is about the bytes that an entry takes besides its value.
	overhead = 256
	// maxAlike bounds the values of one key.
	maxAlike = 1024
)

// add keeps a value beside any others that have its keys.
func (s *shelf[V]) add(value V, size int, keys ...digest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.insert(value, size, keys)
}

// put keeps a value in place of the latest that has its key.
func (s *shelf[V]) put(key digest, value V, size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.latest(key); e != nil {
		s.remove(e)
	}
	s.insert(value, size, []digest{key})
}

// get returns the latest value of a key.
func (s *shelf[V]) get(key digest) (value V, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.latest(key); e != nil {
		s.order.MoveToBack(e)
		return e.Value.(entry[V]).value, true
	}
	return value, false
}

// take removes and returns the value of a key that ranks highest, and of equals the latest. A lone value is not ranked.
func (s *shelf[V]) take(key digest, rank func(V) int) (value V, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	best, highest := s.latest(key), 0
	if best == nil {
		return value, false
	}
	if alike := s.byKey[key]; len(alike) > 1 {
		for _, e := range alike {
			if r := rank(e.Value.(entry[V]).value); r >= highest {
				best, highest = e, r
			}
		}
	}
	return s.remove(best), true
}

func (s *shelf[V]) latest(key digest) *list.Element {
	if alike := s.byKey[key]; len(alike) > 0 {
		return alike[len(alike)-1]
	}
	return nil
}

func (s *shelf[V]) insert(value V, size int, keys []digest) {
	if size > s.room/2 { // It would push out all others.
		return
	}
	if s.byKey == nil {
		s.byKey = map[digest][]*list.Element{}
	}
	for _, key := range keys {
		if len(s.byKey[key]) >= maxAlike {
			s.remove(s.byKey[key][0])
		}
	}
	e := s.order.PushBack(entry[V]{value, size + overhead, keys})
	s.used += size + overhead
	for _, key := range keys {
		s.byKey[key] = append(s.byKey[key], e)
	}
	for s.used > s.room {
		s.remove(s.order.Front())
	}
}

func (s *shelf[V]) remove(e *list.Element) V {
	removed := s.order.Remove(e).(entry[V])
	s.used -= removed.size
	for _, key := range removed.keys {
		s.byKey[key] = slices.DeleteFunc(s.byKey[key], func(other *list.Element) bool { return other == e })
		if len(s.byKey[key]) == 0 {
			delete(s.byKey, key)
		}
	}
	return removed.value
}

package proxy

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// A shelf may forget, but it stays within its room, and never gives a value that was taken or is another key's.
func TestAShelf(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, keysOf := &shelf[int]{room: 10 * overhead}, map[int][]digest{}
		key := rapid.Map(rapid.ByteMax(5), func(b byte) digest { return digest{b} })
		for value := range rapid.IntRange(1, 100).Draw(t, "steps") {
			size, keys := rapid.IntRange(0, 6*overhead).Draw(t, "size"), rapid.SliceOfN(key, 1, 3).Draw(t, "keys")
			switch rapid.IntRange(0, 2).Draw(t, "step") {
			case 0:
				s.add(value, size, keys...)
				keysOf[value] = keys
			case 1:
				s.put(keys[0], value, size)
				keysOf[value] = keys[:1]
				if got, found := s.get(keys[0]); size <= s.room/2 && (!found || got != value) {
					t.Fatalf("put %d, and got %d", value, got)
				}
			case 2:
				got, found := s.take(keys[0], func(int) int { return 0 })
				if found && !slices.Contains(keysOf[got], keys[0]) {
					t.Fatalf("took %d", got)
				} else if found {
					delete(keysOf, got)
				}
			}
			if s.used > s.room || s.used < overhead*s.order.Len() || len(s.byKey) > 3*s.order.Len() {
				t.Fatalf("%d bytes in %d entries under %d keys", s.used, s.order.Len(), len(s.byKey))
			}
		}
	})
}

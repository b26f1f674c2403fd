package phrase

import "unicode/utf8"

// A key is the FNV-1a hash of a folded word, or of several. Terms are told apart by
// their keys alone: a collision of 64 bits can add a match, but never hide one.
type key uint64

const (
	emptyKey key = 14695981039346656037
	prime    key = 1099511628211
)

func (k key) withByte(c byte) key { return (k ^ key(c)) * prime }

func (k key) with(word []byte) key {
	for _, c := range word {
		k = k.withByte(c)
	}
	return k
}

func (k key) withRune(r rune) key {
	if r < utf8.RuneSelf {
		return k.withByte(byte(r))
	}
	var buf [utf8.UTFMax]byte
	return k.with(utf8.AppendRune(buf[:0], r))
}

// then returns the key of k's words followed by another.
func (k key) then(word key) key { return (k.withByte(' ') ^ word) * prime }

// A term is a word or a run of words that the grammar knows.
type term struct {
	key  key
	sets []int32
	// continues says that a longer term starts with this one.
	continues     bool
	leadIn, fuzzy bool
}

const tableBits = 14

// A termTable is a hash table with open addressing. Nearly every word of a text is
// looked up in it, and a map takes several times as long.
type termTable struct {
	slots [1 << tableBits]uint16 // An index into terms, plus one.
	terms []*term
	// spare is room for more terms, since allocating each by itself slows every program's start.
	spare []term
}

// slot returns the slot that holds k, or else the empty one where it belongs.
func (t *termTable) slot(k key) *uint16 {
	for i := k * 0x9e3779b97f4a7c15 >> (64 - tableBits); ; i++ {
		if slot := &t.slots[i%(1<<tableBits)]; *slot == 0 || t.terms[*slot-1].key == k {
			return slot
		}
	}
}

func (t *termTable) get(k key) *term {
	if n := *t.slot(k); n != 0 {
		return t.terms[n-1]
	}
	return nil
}

func (t *termTable) add(k key) *term {
	slot := t.slot(k)
	if *slot == 0 {
		if len(t.terms) >= len(t.slots)/2 {
			panic("phrase: too many terms; raise tableBits")
		}
		if len(t.spare) == 0 {
			t.spare = make([]term, 256)
		}
		t.spare[0].key = k
		t.terms, t.spare = append(t.terms, &t.spare[0]), t.spare[1:]
		*slot = uint16(len(t.terms))
	}
	return t.terms[*slot-1]
}

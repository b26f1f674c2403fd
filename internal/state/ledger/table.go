package ledger

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/state/logkey"
	"github.com/bridle/bridle/internal/state/store"
)

// The sealed table holds what decisions depend on and the log does not: balances, idempotency keys,
// rejections and sessions. It is a hash tree on the entries' keys, with its root in the seal. So a
// changed, deleted or restored row is noticed by the read that would have missed it, and yet an
// entry can be erased, which a record cannot.
//
// Node 1 is the root, and the children of node n are 64n to 64n+63. A branch is 'B' and a ref for each
// child. A leaf is 'L' and its entries: the key, the time of expiry, and the owner and value with their lengths.
const (
	rootNode = 1
	fanBits  = 6
	fanOut   = 1 << fanBits
	// maxDepth keeps a node's number within 63 bits.
	maxDepth = 10
	// maxLeaf is the size at which a leaf of several entries is split.
	maxLeaf = 2 << 10
	// maxCached bounds the bytes of nodes that a writer keeps in memory.
	maxCached = 32 << 20
	// sweptAtOnce bounds the leaves from which one commit clears what has expired.
	sweptAtOnce = 16
)

// A ref is the start of a node's SHA-256, and the minute by which something under it has expired. That of no node is zero.
type ref [20]byte

func (r ref) due() uint32 { return binary.BigEndian.Uint32(r[16:]) }

func refOf(body []byte) (r ref) {
	due := uint32(math.MaxUint32)
	if body[0] == 'L' {
		for e := range entries(body) {
			due = min(due, uint32(e.expires/time.Minute.Microseconds()+1))
		}
	}
	for i := 0; body[0] == 'B' && i < fanOut; i++ {
		if child := childRef(body, i); child != (ref{}) {
			due = min(due, child.due())
		}
	}
	if due == math.MaxUint32 {
		return ref{}
	}
	sum := sha256.Sum256(body)
	copy(r[:], binary.BigEndian.AppendUint32(sum[:16], due))
	return r
}

func childRef(branch []byte, i int) ref { return ref(branch[1+i*len(ref{}):]) }

// A Key names an entry. It is a keyed digest, so it tells nothing of what it was made from.
type Key [16]byte

// child says under which child of a node at some depth the key lies.
func (k Key) child(depth int) int {
	return int(binary.BigEndian.Uint64(k[:]) >> (64 - fanBits*(depth+1)) % fanOut)
}

type entry struct {
	key          Key
	expires      int64
	owner, value []byte
}

func (e entry) appendTo(leaf []byte) []byte {
	leaf = binary.BigEndian.AppendUint64(append(leaf, e.key[:]...), uint64(e.expires))
	leaf = append(binary.AppendUvarint(leaf, uint64(len(e.owner))), e.owner...)
	return append(binary.AppendUvarint(leaf, uint64(len(e.value))), e.value...)
}

// entries reads a leaf whose hash has been checked.
func entries(leaf []byte) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		sized := func(b []byte) (field, rest []byte) {
			size, n := binary.Uvarint(b)
			return b[n:][:size:size], b[n:][size:]
		}
		for rest := leaf[1:]; len(rest) > 0; {
			e := entry{key: Key(rest), expires: int64(binary.BigEndian.Uint64(rest[16:]))}
			e.owner, rest = sized(rest[24:])
			e.value, rest = sized(rest)
			if !yield(e) {
				return
			}
		}
	}
}

// A nodeCache holds nodes by their number, each with the ref that it was checked against.
type nodeCache struct {
	nodes map[int64]cachedNode
	bytes int
}

type cachedNode struct {
	ref  ref
	body []byte
}

func (c *nodeCache) add(id int64, r ref, body []byte) {
	if c.nodes == nil || c.bytes > maxCached {
		*c = nodeCache{nodes: map[int64]cachedNode{}}
	}
	c.bytes += len(body) - len(c.nodes[id].body)
	c.nodes[id] = cachedNode{r, body}
}

// A Table is the sealed table in one transaction. Once a read has failed, what it returns means
// nothing: the transaction's result must not be used unless Err is nil. A write checks that itself.
type Table struct {
	store  *store.Tx
	cache  *nodeCache
	secret []byte
	// now and the entries' times are the log's plus shift, so that setting the log's time back lengthens no life.
	now, shift int64
	root       ref
	// changed holds the nodes to write. The refs in them are brought up to date at the end.
	changed map[int64][]byte
	puts    int
	growth  int64
	err     error
}

// Table returns the sealed table as of the state, for reading at a time.
func (s *State) Table(tx *store.Tx, now time.Time) *Table {
	t := &Table{store: tx, cache: new(nodeCache), secret: s.secret(), shift: s.Seal.Timing.Shift, changed: map[int64][]byte{}}
	t.now = now.UnixMicro() + t.shift
	copy(t.root[:], s.Seal.Table)
	return t
}

// secret keys the table's digests. It outlasts the log's key, so the seal holds it under a pad from that.
func (s *State) secret() []byte {
	if s.keys == nil {
		return nil
	}
	return pad(s.Seal.Secret, s.keys)
}

func pad(secret []byte, keys *logkey.Keys) []byte {
	padded := make([]byte, len(secret))
	subtle.XORBytes(padded, secret, keys.Pad)
	return padded
}

// Key returns the key that a kind of entry has for some names.
func (t *Table) Key(kind string, names ...string) Key {
	text := append(append(make([]byte, 0, 256), t.secret...), kind...)
	for _, name := range names {
		text = append(binary.AppendUvarint(append(text, 0), uint64(len(name))), name...)
	}
	sum := sha256.Sum256(text)
	return Key(sum[:])
}

// Growth is how many bytes the transaction has added to entries.
func (t *Table) Growth() int64 { return t.growth }

// Shift is what to add to the log's time for one that never goes back. A time within an entry's value must be of that kind.
func (t *Table) Shift() time.Duration { return time.Duration(t.shift) * time.Microsecond }

// Err is the earliest failure to read.
func (t *Table) Err() error { return t.err }

// Damage returns a refusal if a read has met a row that is not as it was sealed, and lets the transaction go on
// to other work. The caller must have kept nothing of what it read.
func (t *Table) Damage() error {
	err := t.err
	if errors.Is(err, ErrTampered) {
		t.err, err = nil, refusal.New(intent.CodeUnavailable, "the store cannot be used: %v", err)
	}
	return err
}

// node returns an empty leaf where there is no node, or after a failure.
func (t *Table) node(id int64, r ref) []byte {
	if body, ok := t.changed[id]; ok {
		return body
	}
	if r == (ref{}) || t.err != nil {
		return []byte{'L'}
	}
	if cached := t.cache.nodes[id]; cached.ref == r {
		return cached.body
	}
	body, err := t.store.Node(id)
	if sum := sha256.Sum256(body); err != nil || !bytes.Equal(sum[:16], r[:16]) {
		t.err = cmp.Or(err, error(tampered("its budgets, idempotency keys, rejections or sessions are not what its seal covers")))
		return []byte{'L'}
	}
	t.cache.add(id, r, body)
	return body
}

// leaf returns the leaf that a key belongs in, and shows visit each branch on the way.
func (t *Table) leaf(key Key, visit func(id int64, branch []byte)) (id int64, depth int, body []byte) {
	for id, body = rootNode, t.node(rootNode, t.root); body[0] == 'B'; depth++ {
		visit(id, body)
		child := key.child(depth)
		id = id*fanOut + int64(child)
		body = t.node(id, childRef(body, child))
	}
	return id, depth, body
}

// Get returns an entry's value, which must not be changed, and when it expires. That is the zero time if there is none.
func (t *Table) Get(key Key) (value []byte, expires time.Time) {
	_, _, leaf := t.leaf(key, func(int64, []byte) {})
	for e := range entries(leaf) {
		if e.key == key && e.expires > t.now {
			return e.value, time.UnixMicro(e.expires - t.shift)
		}
	}
	return nil, time.Time{}
}

// Put adds or replaces an entry, or deletes it if it has expired. The owner, which may be nil, is for Blank.
func (t *Table) Put(key Key, value []byte, expires time.Time, owner []byte) {
	t.puts++
	id, depth, old := t.leaf(key, t.change)
	leaf, count := append(make([]byte, 0, len(old)+len(value)+64), 'L'), 0
	keep := func(e entry) {
		if e.expires > t.now {
			leaf, count = e.appendTo(leaf), count+1
		}
	}
	for e := range entries(old) {
		if e.key != key {
			keep(e)
		}
	}
	keep(entry{key, expires.UnixMicro() + t.shift, owner, value})
	t.changed[id] = leaf
	t.growth += int64(max(0, len(leaf)-len(old)))
	if len(leaf) > maxLeaf && count > 1 && depth < maxDepth {
		t.split(id, depth, leaf)
	}
}

func (t *Table) change(id int64, branch []byte) {
	if t.changed[id] == nil {
		t.changed[id] = slices.Clone(branch)
	}
}

func (t *Table) split(id int64, depth int, leaf []byte) {
	t.changed[id] = append([]byte{'B'}, make([]byte, fanOut*len(ref{}))...)
	for e := range entries(leaf) {
		child := id*fanOut + int64(e.key.child(depth))
		t.changed[child] = e.appendTo(t.node(child, ref{}))
	}
}

// walk shows visit the leaves under a node, until it returns false. It passes over the stored nodes whose refs are not wanted.
func (t *Table) walk(id int64, r ref, wanted func(ref) bool, visit func(leaf []byte) bool) bool {
	if t.changed[id] == nil && (r == ref{} || !wanted(r)) {
		return true
	}
	body := t.node(id, r)
	if body[0] == 'L' {
		return visit(body) && t.err == nil
	}
	for i := range fanOut {
		if !t.walk(id*fanOut+int64(i), childRef(body, i), wanted, visit) {
			return false
		}
	}
	return true
}

func every(ref) bool { return true }

// Owned returns the keys of the entries that have an owner and match, even if they have expired.
func (t *Table) Owned(matches func(owner, value []byte) bool) (keys []Key) {
	t.walk(rootNode, t.root, every, func(leaf []byte) bool {
		for e := range entries(leaf) {
			if len(e.owner) > 0 && matches(e.owner, e.value) {
				keys = append(keys, e.key)
			}
		}
		return true
	})
	return keys
}

// BlankKeys empties some entries. They stay until they expire, so that what is gone is not taken never to have been.
func (t *Table) BlankKeys(keys []Key) {
	for _, key := range keys {
		_, expires := t.Get(key)
		t.Put(key, nil, expires, nil)
	}
}

// Blank empties every entry whose owner matches, and counts them.
func (t *Table) Blank(matches func(owner []byte) bool) int {
	keys := t.Owned(func(owner, _ []byte) bool { return matches(owner) })
	t.BlankKeys(keys)
	return len(keys)
}

// sweep clears what has expired from a few leaves. Damage there is for the call that needs it to meet.
func (t *Table) sweep() {
	var expired []Key
	minute := uint32(t.now / time.Minute.Microseconds())
	t.walk(rootNode, t.root, func(r ref) bool { return r.due() <= minute }, func(leaf []byte) bool {
		for e := range entries(leaf) {
			if e.expires <= t.now {
				expired = append(expired, e.key)
				break
			}
		}
		return len(expired) < sweptAtOnce
	})
	_ = t.Damage()
	for _, key := range expired {
		t.Put(key, nil, time.Time{}, nil)
	}
}

// flush writes the changes, and reports whether there were any.
func (t *Table) flush() (bool, error) {
	if t.err == nil && t.root != (ref{}) && int64(t.root.due())*time.Minute.Microseconds() <= t.now {
		t.sweep()
	}
	if t.err != nil || len(t.changed) == 0 {
		return false, t.err
	}
	nodes := make([]store.Node, 0, len(t.changed))
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(t.changed))) { // Children come before their parents.
		body := t.changed[id]
		r := refOf(body)
		if id == rootNode {
			t.root = r
		} else {
			copy(t.changed[id/fanOut][1+int(id%fanOut)*len(r):], r[:])
		}
		if r == (ref{}) {
			body = nil
		}
		t.cache.add(id, r, body)
		nodes = append(nodes, store.Node{ID: id, Body: body})
	}
	return true, t.store.SetNodes(nodes)
}

// Package tree keeps the root of a growing RFC 6962 tree in constant memory, and writes
// and reads the C2SP checkpoints that sign it.
package tree

import (
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// A Tree holds the root of each complete subtree along its right edge. The zero Tree is
// empty, and a copy is independent.
type Tree struct {
	size int64
	// edge[level] is in use if size has that bit set.
	edge [63]tlog.Hash
}

// Resume returns the tree of the first size leaves, from their stored hashes.
func Resume(size int64, stored tlog.HashReader) (Tree, error) {
	t := Tree{size: size}
	var levels []int
	var indexes []int64
	for level := range t.edge {
		if size>>level&1 == 1 {
			levels, indexes = append(levels, level), append(indexes, tlog.StoredHashIndex(level, size>>level-1))
		}
	}
	hashes, err := stored.ReadHashes(indexes)
	if err != nil {
		return Tree{}, err
	}
	for i, level := range levels {
		t.edge[level] = hashes[i]
	}
	return t, nil
}

// Size is the number of leaves.
func (t *Tree) Size() int64 { return t.size }

// Append adds a leaf. It returns the hashes to store with it, joined: the leaf's own, then
// that of each subtree which it completes, from the lowest up.
func (t *Tree) Append(leaf tlog.Hash) []byte {
	completed := bits.TrailingZeros64(uint64(t.size + 1))
	stored := append(make([]byte, 0, (completed+1)*tlog.HashSize), leaf[:]...)
	for level := range completed {
		leaf = tlog.NodeHash(t.edge[level], leaf)
		stored = append(stored, leaf[:]...)
	}
	t.edge[completed] = leaf
	t.size++
	return stored
}

// Root is the hash of the whole tree, which must not be empty.
func (t *Tree) Root() tlog.Hash {
	lowest := bits.TrailingZeros64(uint64(t.size))
	root := t.edge[lowest]
	for level := lowest + 1; t.size>>level != 0; level++ {
		if t.size>>level&1 == 1 {
			root = tlog.NodeHash(t.edge[level], root)
		}
	}
	return root
}

// Locate says where Append put the hash that tlog knows by index: with which leaf, and at
// which byte of what was stored with it.
func Locate(index int64) (leaf int64, offset int) {
	level, n := tlog.SplitStoredHashIndex(index)
	return (n+1)<<level - 1, level * tlog.HashSize
}

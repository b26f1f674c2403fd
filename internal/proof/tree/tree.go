// Package tree keeps the root of a growing RFC 6962 tree in constant memory, and writes
// and reads the C2SP checkpoints that sign it.
package tree

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"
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

// A Checkpoint is a log's size and root at one moment.
type Checkpoint struct {
	// Origin is the log's id, which is also its key's name.
	Origin string
	Size   int64
	Root   tlog.Hash
}

// Sign returns the tree's checkpoint as a signed note.
func (t *Tree) Sign(signer note.Signer) ([]byte, error) {
	return note.Sign(&note.Note{Text: fmt.Sprintf("%s\n%d\n%s\n", signer.Name(), t.size, t.Root())}, signer)
}

// Parse reads a checkpoint without checking its signature.
func Parse(signed []byte) (Checkpoint, error) {
	malformed := errors.New("it is not a checkpoint, which is a log's id, a size and a hash, then a signature")
	lines := strings.SplitN(string(signed), "\n", 5)
	if len(lines) != 5 || lines[3] != "" {
		return Checkpoint{}, malformed
	}
	size, sizeErr := strconv.ParseInt(lines[1], 10, 64)
	root, rootErr := tlog.ParseHash(lines[2])
	if sizeErr != nil || rootErr != nil || size < 1 {
		return Checkpoint{}, malformed
	}
	return Checkpoint{lines[0], size, root}, nil
}

// Open reads a checkpoint that key has signed for its own log.
func Open(signed []byte, key note.Verifier) (Checkpoint, error) {
	c, err := Parse(signed)
	if err != nil {
		return Checkpoint{}, err
	}
	if _, err := note.Open(signed, note.VerifierList(key)); err != nil || c.Origin != key.Name() {
		return Checkpoint{}, errors.New("it is not signed by the log's key")
	}
	return c, nil
}

// WriteCheckpoint writes the last line of an export.
func WriteCheckpoint(w io.Writer, checkpoint string) error {
	line, err := json.Marshal(map[string]string{"checkpoint": checkpoint})
	if err == nil {
		// In ASCII, the signature line survives a shell that recodes what it redirects.
		_, err = fmt.Fprintln(w, strings.ReplaceAll(string(line), "—", `\u2014`))
	}
	return err
}

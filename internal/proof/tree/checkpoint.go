package tree

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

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

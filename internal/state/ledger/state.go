// Package ledger makes a store trustworthy. It appends to the signed log, seals the
// control state with each commit, and believes no row that the seal does not cover.
package ledger

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/proof/tree"
	"github.com/bridle/bridle/internal/state/logkey"
	"github.com/bridle/bridle/internal/state/store"
)

// ErrTampered reports a store that does not match what its key signed.
var ErrTampered = errors.New("it was changed outside Bridle")

// tampered says what does not match.
type tampered string

func (t tampered) Error() string {
	return fmt.Sprintf("%v: %s; run `bridle audit verify`, and restore it from a backup", ErrTampered, string(t))
}

func (tampered) Unwrap() error { return ErrTampered }

// rolledBack says how a store differs from what this process has seen of it.
func rolledBack(how string) error {
	return fmt.Errorf("%w: %s; after a failover or a restore run `bridle audit restored`, and otherwise `bridle audit verify`",
		ErrTampered, how)
}

const errUnsigned = tampered("its seal is not signed by the log's key")

// A Seal is what the log's key signs beside each checkpoint.
type Seal struct {
	V    int       `json:"v"`
	Log  string    `json:"log"`
	Size int64     `json:"size"`
	Root tlog.Hash `json:"root"`
	// Last and Time are the latest record's hash and time.
	Last tlog.Hash `json:"last"`
	Time time.Time `json:"time"`
	// Decisions counts the decisions in the log, by action.
	Decisions map[intent.Action]int64 `json:"decisions"`
	// Pruned is the seq before which calls have been erased, but for those that a prune says it kept.
	Pruned int64 `json:"pruned"`
	// Control is the digest of the control state.
	Control string `json:"control"`

	// The rest came with version 2.

	// Table is the root of the sealed table, and Secret keys its digests.
	Table  []byte `json:"table,omitzero"`
	Secret []byte `json:"secret,omitzero"`
	// Commits counts those since, for the table can change with no record.
	Commits int64 `json:"commits,omitzero"`
	// Timing ties the log's time to the store's clock.
	Timing Timing `json:"timing,omitzero"`
	// Origin is where the commit was made. Doubt is raised when that changes, and stays until it is settled.
	Origin store.Origin `json:"origin,omitzero"`
	Doubt  Doubt        `json:"doubt,omitzero"`
	// Settled is when a restore was last declared, by the sealed table's time.
	Settled int64 `json:"settled,omitzero"`
}

// SealVersion is the latest. A process that knows an earlier one alone refuses the store, and so cannot drop its table.
const SealVersion = 2

// sealTitle keeps a seal from being read as a checkpoint, which the same key signs.
const sealTitle = "bridle seal\n"

func (s Seal) sign(key note.Signer) (string, error) {
	text, err := json.Marshal(s, json.Deterministic(true))
	if err != nil {
		return "", err
	}
	signed, err := note.Sign(&note.Note{Text: sealTitle + string(text) + "\n"}, key)
	return string(signed), err
}

func openSeal(signed string, key note.Verifier) (s Seal, err error) {
	n, err := note.Open([]byte(signed), note.VerifierList(key))
	if err != nil {
		return s, errUnsigned
	}
	text, ok := strings.CutPrefix(n.Text, sealTitle)
	if !ok || json.Unmarshal([]byte(text), &s) != nil || s.Log != key.Name() {
		return s, tampered("its seal is not a seal of this log")
	}
	if s.V < 1 || s.V > SealVersion {
		return s, errors.New("its seal is in a newer format; upgrade Bridle")
	}
	return s, nil
}

// Control is the control state: values by kind and name. One that has been shared never changes.
type Control map[string]map[string]string

func (c Control) with(e store.Entry) Control {
	next, named := maps.Clone(c), maps.Clone(c[e.Kind])
	if named == nil {
		named = map[string]string{}
	}
	named[e.Name], next[e.Kind] = e.Value, named
	if e.Value == "" {
		delete(named, e.Name)
	}
	if len(named) == 0 {
		delete(next, e.Kind)
	}
	return next
}

func (c Control) digest() (string, error) {
	h := sha256.New()
	err := json.MarshalWrite(h, c, json.Deterministic(true))
	return hex.EncodeToString(h.Sum(nil)), err
}

// A State is the store at one commit, checked against its seal.
type State struct {
	Seal    Seal
	Control Control
	head    store.Head
	tree    tree.Tree
	keys    *logkey.Keys // nil for a reader
}

// Checkpoint returns the signed checkpoint.
func (s *State) Checkpoint() string { return s.head.Checkpoint }

// Keys returns the keys that sign the state, or nil for a reader.
func (s *State) Keys() *logkey.Keys { return s.keys }

// Prove returns the proof that r is in the state's tree.
func (s *State) Prove(tx *store.Tx, r audit.Record) (tlog.RecordProof, error) {
	proof, err := tlog.ProveRecord(s.Seal.Size, r.Seq, storedHashes{tx})
	if err == nil && tlog.CheckRecord(proof, s.Seal.Size, s.Seal.Root, r.Seq, tlog.RecordHash(r.Raw)) != nil {
		return nil, tampered(fmt.Sprintf("record %d is not the one that was signed", r.Seq))
	}
	return proof, err
}

// load checks the store's present state, and that it extends known if that is not nil.
func load(tx *store.Tx, key note.Verifier, known *State) (*State, error) {
	head, err := tx.Head()
	switch {
	case err != nil:
		return nil, err
	case head == nil:
		return nil, tampered("its checkpoint is gone")
	case known != nil && *head == known.head:
		return known, nil
	}
	s := &State{head: *head}
	if s.Seal, err = openSeal(head.Seal, key); err != nil {
		return nil, err
	}
	if err := s.loadTree(tx, known); err != nil {
		return nil, err
	}
	if known != nil && known.Seal.Control == s.Seal.Control {
		s.Control = known.Control
		return s, nil
	}
	return s, s.loadControl(tx)
}

func (s *State) loadTree(tx *store.Tx, known *State) (err error) {
	size := s.head.Size
	if size != s.Seal.Size {
		return tampered(fmt.Sprintf("its seal covers %d records and it has %d", s.Seal.Size, size))
	}
	if s.tree, err = tree.Resume(size, storedHashes{tx}); err != nil {
		return err
	}
	if s.tree.Root() != s.Seal.Root {
		return tampered("its records are not those that its seal covers")
	}
	if known == nil {
		return nil
	}
	if size < known.Seal.Size {
		return rolledBack(fmt.Sprintf("it was rolled back from %d records to %d", known.Seal.Size, size))
	}
	if s.Seal.Commits < known.Seal.Commits {
		return rolledBack("it was rolled back to before a commit that this process has seen")
	}
	proof, err := tlog.ProveTree(size, known.Seal.Size, storedHashes{tx})
	if err == nil && tlog.CheckTree(proof, size, s.Seal.Root, known.Seal.Size, known.Seal.Root) != nil {
		return rolledBack("its log does not continue the one that this process last saw")
	}
	return err
}

func (s *State) loadControl(tx *store.Tx) error {
	entries, err := tx.Control()
	if err != nil {
		return err
	}
	s.Control = Control{}
	for _, e := range entries {
		if s.Control[e.Kind] == nil {
			s.Control[e.Kind] = map[string]string{}
		}
		s.Control[e.Kind][e.Name] = e.Value
	}
	if digest, err := s.Control.digest(); err != nil || digest != s.Seal.Control {
		return tampered("its control state, such as its freezes, is not what its seal covers")
	}
	return nil
}

// storedHashes reads the tree's nodes from the rows that they were stored with.
type storedHashes struct{ tx *store.Tx }

func (s storedHashes) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	seqs, offsets := make([]int64, len(indexes)), make([]int, len(indexes))
	for i, index := range indexes {
		seqs[i], offsets[i] = tree.Locate(index)
	}
	stored, err := s.tx.Hashes(seqs)
	if err != nil {
		return nil, err
	}
	hashes := make([]tlog.Hash, len(indexes))
	for i, seq := range seqs {
		if len(stored[seq]) < offsets[i]+tlog.HashSize {
			return nil, tampered(fmt.Sprintf("record %d is missing or damaged", seq))
		}
		hashes[i] = tlog.Hash(stored[seq][offsets[i]:])
	}
	return hashes, nil
}

// The seal's running counts are copied out once a minute, so the decisions between two
// minutes are the difference of two rows. The seal does not cover those rows.

func minute(t time.Time) int64 { return t.Unix() / 60 }

func (s Seal) tally() store.Tally {
	return store.Tally{
		Allow: s.Decisions[intent.Allow], Redact: s.Decisions[intent.Redact], Hold: s.Decisions[intent.Hold], Block: s.Decisions[intent.Block],
	}
}

// Tallies counts the decisions in each of n spans from start.
func (s *State) Tallies(tx *store.Tx, start time.Time, span time.Duration, n int) ([]store.Tally, error) {
	counts, end := make([]store.Tally, n), s.Seal.tally()
	for i := n - 1; i >= 0; i-- {
		before, err := tx.TallyBefore(minute(start.Add(time.Duration(i) * span)))
		if err != nil {
			return nil, err
		}
		before = cmp.Or(before, &end)
		counts[i] = store.Tally{
			Allow: end.Allow - before.Allow, Redact: end.Redact - before.Redact, Hold: end.Hold - before.Hold, Block: end.Block - before.Block,
		}
		end = *before
	}
	return counts, nil
}

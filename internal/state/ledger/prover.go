package ledger

import (
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/state/store"
)

// A Prover checks many rows against one state. It reads each node of the tree once.
type Prover struct {
	seal   Seal
	stored storedHashes
	nodes  map[int64]tlog.Hash
}

// Prover returns one for as long as tx lasts.
func (s *State) Prover(tx *store.Tx) *Prover {
	return &Prover{s.Seal, storedHashes{tx}, map[int64]tlog.Hash{}}
}

// ReadHashes implements tlog.HashReader.
func (p *Prover) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	var missing []int64
	for _, index := range indexes {
		if _, known := p.nodes[index]; !known {
			missing = append(missing, index)
		}
	}
	if missing != nil {
		read, err := p.stored.ReadHashes(missing)
		if err != nil {
			return nil, err
		}
		for i, index := range missing {
			p.nodes[index] = read[i]
		}
	}
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hashes[i] = p.nodes[index]
	}
	return hashes, nil
}

// Prove returns as much of a row as is proven: the record, if the log has those bytes in that place, and the call, if
// the record has its digest. If anything else is in the row, the error is ErrTampered and says what.
func (p *Prover) Prove(row store.Record) (Entry, error) {
	if row.Seq < 0 || row.Seq >= p.seal.Size {
		return Entry{}, tampered(fmt.Sprintf("the signed log has no record %d", row.Seq))
	}
	proof, err := tlog.ProveRecord(p.seal.Size, row.Seq, p)
	if err != nil {
		return Entry{}, err
	}
	r, err := audit.Parse(row.Body)
	if err != nil || tlog.CheckRecord(proof, p.seal.Size, p.seal.Root, row.Seq, tlog.RecordHash(row.Body)) != nil {
		return Entry{}, tampered(fmt.Sprintf("record %d, or a hash that its proof needs, is not what was signed", row.Seq))
	}
	if row.Call != nil && callDigest(row.Salt, row.Call) != r.Call {
		return Entry{Record: r}, tampered(fmt.Sprintf("the call of record %d is not the one that was judged", row.Seq))
	}
	if !hasColumns(row, r) || row.Call != nil && row.Labels != store.LabelsOf(row.Call) {
		err = tampered(fmt.Sprintf("the columns stored with record %d do not match it", row.Seq))
	}
	return Entry{r, row.Call, row.Salt}, err
}

// hasColumns reports whether a row repeats its record truly.
func hasColumns(row store.Record, r audit.Record) bool {
	want := columns(r)
	return row.Seq == want.Seq && row.Time == want.Time && row.About == want.About && row.Type == want.Type &&
		row.Action == want.Action && row.Agent == want.Agent && row.Tool == want.Tool
}

// FaultOf returns the failed check that an error of ErrTampered about a record comes to.
func FaultOf(seq int64, err error) *Fault {
	reason, _ := errors.AsType[tampered](err)
	return &Fault{Record: seq, Reason: string(reason)}
}

// Tampered returns an error that is ErrTampered, for a reason.
func Tampered(reason string) error { return tampered(reason) }

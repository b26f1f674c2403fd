package browse

import (
	"context"
	"encoding/hex"
	"maps"
	"math"
	"slices"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/proof/receipt"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// Receipt returns the evidence for one decision.
func (b Browser) Receipt(ctx context.Context, seq int64) ([]byte, error) {
	return access.Read(ctx, b.Log, identity.Read, func(v access.View) ([]byte, error) {
		entries, err := evidence(v.Store, seq)
		if err != nil {
			return nil, err
		}
		r := receipt.Receipt{V: receipt.Version, Decision: seq, Checkpoint: v.Checkpoint()}
		for _, at := range slices.Sorted(maps.Keys(entries)) {
			proof, err := v.Prove(v.Store, entries[at].Record)
			if err != nil {
				return nil, err
			}
			if requests.HasNote(entries[at].Record) { // A receipt is for strangers.
				entries[at].Stored, entries[at].Salt = nil, nil
			}
			r.Entries = append(r.Entries, receipt.Entry{
				Record: string(entries[at].Raw), Proof: proof, Call: string(entries[at].Stored), Salt: hex.EncodeToString(entries[at].Salt),
			})
		}
		return r.Sign(v.Keys())
	})
}

// evidence gathers a decision, its outcome, whatever those refer to, the keys of the people
// in them, and the history of the log's own key.
func evidence(tx *store.Tx, seq int64) (map[int64]*ledger.Entry, error) {
	if decision, err := ledger.Read(tx, seq); err != nil {
		return nil, err
	} else if decision == nil || decision.Type != audit.Decision {
		return nil, refusal.New(intent.CodeNotFound, "record %d is not a decision; `bridle audit list` shows them", seq)
	}
	wanted, enrolled := []int64{0, seq}, map[string][]int64{}
	for _, f := range []store.Filter{
		{Type: string(audit.Outcome), About: seq}, {Type: string(audit.Rotation)}, {Type: string(audit.KeyAdded), To: seq},
	} {
		rows, err := tx.Records(f, math.MaxInt32)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if r, _ := audit.Parse(row.Body); r.Identity != nil {
				enrolled[r.Identity.Name] = append(enrolled[r.Identity.Name], row.Seq)
			} else {
				wanted = append(wanted, row.Seq)
			}
		}
	}
	entries := map[int64]*ledger.Entry{}
	for i := 0; i < len(wanted); i++ {
		if entries[wanted[i]] != nil {
			continue
		}
		entry, err := ledger.Read(tx, wanted[i])
		if err != nil {
			return nil, err
		} else if entry == nil {
			return nil, refusal.New(intent.CodeUnavailable, "record %d is missing; run `bridle audit verify`", wanted[i])
		}
		entries[wanted[i]] = entry
		wanted = append(wanted, entry.About)
		if entry.Seq == seq {
			wanted = slices.Concat(wanted, entry.Approvals, entry.Changes)
		}
		if before, _ := slices.BinarySearch(enrolled[entry.By], entry.Seq); before > 0 && entry.Signature != "" {
			wanted = append(wanted, enrolled[entry.By][before-1])
		}
	}
	return entries, nil
}

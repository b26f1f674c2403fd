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
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// Receipt returns the evidence for one decision, with the rest of its story.
func (b Browser) Receipt(ctx context.Context, seq int64) ([]byte, error) {
	return proving(ctx, b, func(w *witness) ([]byte, error) {
		entries, err := w.evidence(seq)
		if err != nil {
			return nil, err
		}
		r := receipt.Receipt{V: receipt.Version, Decision: seq, Checkpoint: w.Checkpoint()}
		for _, at := range slices.Sorted(maps.Keys(entries)) {
			proof, err := w.Prove(w.Store, entries[at].Record)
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
		return r.Sign(w.Keys())
	})
}

// evidence gathers a decision's story, whatever that refers to, the keys of the people
// in it, and the history of the log's own key.
func (w *witness) evidence(seq int64) (map[int64]*ledger.Entry, error) {
	decision, err := w.entry(seq)
	if refusal.Is(err) || err == nil && decision.Type != audit.Decision {
		return nil, refusal.New(intent.CodeNotFound, "record %d is not a decision; `bridle audit list` shows them", seq)
	} else if err != nil {
		return nil, err
	}
	story, err := w.story(decision)
	if err != nil {
		return nil, err
	}
	wanted, enrolled := []int64{0}, map[string][]int64{}
	for _, r := range story {
		wanted = append(wanted, r.Seq)
	}
	for _, f := range []store.Filter{{Type: string(audit.Rotation)}, {Type: string(audit.KeyAdded), To: slices.Max(wanted)}} {
		rows, err := w.Store.Records(f, math.MaxInt32)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if r := parsed(row); r.Identity != nil {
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
		entry, err := w.entry(wanted[i])
		if err != nil {
			return nil, err
		}
		entries[wanted[i]] = entry
		wanted = append(wanted, entry.About)
		if entry.Seq == seq {
			wanted = append(wanted, entry.Changes...)
		}
		if before, _ := slices.BinarySearch(enrolled[entry.By], entry.Seq); before > 0 && entry.Signature != "" {
			wanted = append(wanted, enrolled[entry.By][before-1])
		}
	}
	return entries, nil
}

package browse

import (
	"context"
	"slices"
	"strings"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/store"
)

// recent is how many of the latest records are looked through for agents that have no key.
const recent = 5000

// KnownAgents returns, in order, the agents that have a key, and those that made a recent call. There may be others.
func (b Browser) KnownAgents(ctx context.Context) ([]string, error) {
	return proving(ctx, b, func(w *witness) (names []string, _ error) {
		seqs, err := w.Store.LatestOfAgents(w.Seal.Size - recent)
		if err != nil {
			return nil, err
		}
		rows, err := w.among(seqs)
		for _, r := range rows {
			if r.Agent != "" && !identity.Retired(w.Control, r.Agent) {
				names = append(names, r.Agent)
			}
		}
		for _, who := range identity.All(w.Control) {
			if who.Holder == intent.Agent {
				names = append(names, who.Name)
			}
		}
		slices.Sort(names)
		return slices.Compact(names), err
	})
}

// A Freeze is one that is in force.
type Freeze struct {
	Pattern string
	// Made is its latest record, which says who, when and why. It is nil unless that is found and proven.
	Made *audit.Record
}

// Freezes returns them all, in order.
func (b Browser) Freezes(ctx context.Context) ([]Freeze, error) {
	return proving(ctx, b, func(w *witness) (all []Freeze, _ error) {
		patterns := engine.Freezes(w.Control)
		if len(patterns) == 0 {
			return nil, nil
		}
		rows, err := w.Store.Records(store.Filter{Type: string(audit.Freeze), Newest: true}, maxRead)
		for _, pattern := range patterns {
			f := Freeze{Pattern: pattern}
			at := slices.IndexFunc(rows, func(row store.Record) bool { return strings.ToLower(row.Agent) == pattern })
			if at >= 0 {
				if row, err := w.prove(rows[at]); err == nil {
					f.Made = &row.Record
				}
			}
			all = append(all, f)
		}
		return all, err
	})
}

package engine

import (
	"context"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/ledger"
	"github.com/bridle/bridle/internal/store"
)

// Report records, once, how the call that a record released has ended.
func (e *Engine) Report(ctx context.Context, record int64, outcome intent.Outcome) error {
	if outcome != intent.Succeeded && outcome != intent.Failed && outcome != intent.Unknown {
		return refuse(CodeBadInput, "outcome must be succeeded, failed or unknown")
	}
	return e.write(ctx, func(b *batch) error {
		r, _, err := ledger.Read(b.Store, record)
		if err != nil {
			return err
		}
		if r == nil || r.Type != audit.Decision || r.Action != intent.Allow && r.Action != intent.Redact {
			return refuse(CodeNotFound, "record %d is not the release of a call", record)
		}
		earlier, err := b.Store.Records(store.Filter{About: record, Type: string(audit.Outcome)}, 1)
		if err != nil {
			return err
		}
		if len(earlier) > 0 {
			return refuse(CodeConflict, "the outcome of record %d is already in record %d", record, earlier[0].Seq)
		}
		_, err = b.Append(audit.Record{Type: audit.Outcome, Agent: r.Agent, Tool: r.Tool, About: record, Outcome: outcome}, nil)
		return err
	})
}

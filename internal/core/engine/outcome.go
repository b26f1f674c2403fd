package engine

import (
	"context"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/store"
)

// Report records, once, how the call that a record released has ended.
func (e Engine) Report(ctx context.Context, record int64, outcome intent.Outcome) error {
	return e.report(ctx, record, outcome, false, e.log.Who().Name)
}

// Conclude is Report for a call that was for a connector. It is the store's own word, so that a key
// which was revoked meanwhile loses no outcome.
func (e Engine) Conclude(ctx context.Context, d Dispatch, outcome intent.Outcome) error {
	return e.On(e.log.As(identity.Operator())).report(ctx, d.Record, outcome, true, e.log.Who().Name)
}

func (e Engine) report(ctx context.Context, record int64, outcome intent.Outcome, executed bool, by string) error {
	if outcome != intent.Succeeded && outcome != intent.Failed && outcome != intent.Unknown {
		return refusal.New(intent.CodeBadInput, "outcome must be succeeded, failed or unknown")
	}
	if record <= 0 {
		return refusal.New(intent.CodeBadInput, "record must be that of the decision which released the call")
	}
	return e.log.Write(ctx, identity.Act, func(b *access.Batch) error {
		r, err := firstRecord(b.Store, store.Filter{From: record, To: record + 1})
		if err != nil {
			return err
		}
		if !b.Who.Sees(r.Agent) || !mayHaveRun(r) {
			return refusal.New(intent.CodeNotFound, "record %d is not the release of a call", record)
		}
		if r.Executed != executed {
			return refusal.New(intent.CodeForbidden, "record %d went to a connector, so its outcome is the server's to record", record)
		}
		if earlier, err := outcomeOf(b.Store, record); err != nil {
			return err
		} else if earlier != "" {
			return refusal.New(intent.CodeConflict, "record %d already has the outcome %s", record, earlier)
		}
		// A release has one outcome, so that is counted and never refused.
		account := e.quotas.open(b, r.Agent)
		endRun(b, record, outcome)
		if err := e.endVoucher(b, record, outcome); err != nil {
			return err
		}
		_, err = b.Append(audit.Record{Type: audit.Outcome, Agent: r.Agent, Tool: r.Tool, About: record, Outcome: outcome, By: by}, nil)
		if err != nil {
			return err
		}
		account.count()
		account.save()
		return nil
	})
}

func mayHaveRun(r audit.Record) bool {
	return r.Type == audit.Decision && (r.Action == intent.Allow || r.Action == intent.Redact || r.Code == intent.CodeAskUser)
}

// outcomeOf returns "" if none has been reported.
func outcomeOf(tx *store.Tx, record int64) (intent.Outcome, error) {
	r, err := firstRecord(tx, store.Filter{From: record, About: record, Type: string(audit.Outcome)})
	return r.Outcome, err
}

// firstRecord returns the zero Record if there is none. It does not read the call, which may be large.
func firstRecord(tx *store.Tx, f store.Filter) (audit.Record, error) {
	rows, err := tx.Records(f, 1)
	if len(rows) == 0 {
		return audit.Record{}, err
	}
	return audit.Parse(rows[0].Body)
}

package browse

import (
	"context"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// FailedCheck returns the failed check of the log that any process has found, or nil. It reads one row.
// A failure is kept until Verify passes.
func (b Browser) FailedCheck(ctx context.Context) (*ledger.Fault, error) {
	db, err := b.Log.Rows(ctx, identity.Read)
	if err != nil {
		return nil, err
	}
	return keptFault(ctx, db)
}

func keptFault(ctx context.Context, db *store.DB) (f *ledger.Fault, err error) {
	err = db.Read(ctx, func(tx *store.Tx) error {
		f, err = ledger.KeptFault(tx)
		return err
	})
	return f, err
}

// CheckPart checks a part of the log, as ledger.Writer.CheckPart does, and keeps any fault.
func (b Browser) CheckPart(ctx context.Context, from int64) (ledger.Part, error) {
	db, err := b.Log.Rows(ctx, identity.Operate)
	if err != nil {
		return ledger.Part{}, err
	}
	part, err := b.Log.CheckPart(ctx, from)
	if part.Fault != nil {
		err = keepFault(ctx, db, *part.Fault)
	}
	return part, err
}

// keepFault keeps the first fault alone, so that the webhooks are told once however many processes find it.
func keepFault(ctx context.Context, db *store.DB, f ledger.Fault) error {
	return db.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		if kept, err := ledger.KeptFault(tx); kept != nil || err != nil {
			return err
		}
		f.Found = tx.Now
		if err := f.Keep(tx); err != nil {
			return err
		}
		return webhook.QueueFailedCheck(tx, f.Record)
	})
}

// verifyAndKeep is ledger.Verify, and has FailedCheck agree with its report. The report stands
// even where that cannot be done, as on a store that may just be read.
func verifyAndKeep(ctx context.Context, db *store.DB, t audit.Trust, progress func(int64)) (audit.Report, error) {
	before, _ := keptFault(ctx, db)
	report, err := ledger.Verify(ctx, db, t, progress)
	switch {
	case err != nil:
	case !report.OK && before == nil:
		_ = keepFault(ctx, db, ledger.Fault{Record: *report.BrokenAt, Reason: report.Reason})
	case report.OK && before != nil:
		_ = db.Write(context.WithoutCancel(ctx), before.Forget)
	}
	return report, err
}

// hasLogsKey reports whether a failure against the trusted key would be the store's, and not that of a wrong key file.
func (b Browser) hasLogsKey(ctx context.Context, db *store.DB, trusted string) bool {
	var named string // Neither key is known if the record that names it is damaged.
	_ = db.Read(ctx, func(tx *store.Tx) (err error) {
		named, err = ledger.PublicKey(tx)
		return err
	})
	return b.Log.Known() != nil || named == trusted
}

package changes

import (
	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/retention"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/ledger"
)

// retentionKind is for new settings of retention, and the lifting of a legal hold.
func retentionKind() kind {
	return kind{read: readDocument, place: placeRetention, effect: changeRetention, fits: retentionFits}
}

func placeRetention(_ *change, it *policyset.Item, c ledger.Control) error {
	r := it.Retention
	if hold, _ := retention.Hold(c, r.Hold); hold.Record != r.Record { // Both are 0 for settings.
		return refusal.New(intent.CodeConflict,
			"the legal hold %s of record %d is not in place; `bridle audit retention` lists those that are", r.Hold, r.Record)
	}
	return nil
}

func retentionFits(v access.View, content []byte, limits intent.Limits) error {
	it, err := readDocument(intent.Retention, content, limits)
	if err != nil {
		return refusal.New(intent.CodeConflict, "%v", err)
	}
	return placeRetention(nil, it, v.Control)
}

func changeRetention(b *access.Batch, ch *change, content []byte, limits intent.Limits) (func() error, error) {
	it, err := readDocument(ch.Kind, content, limits)
	if err != nil {
		return nil, refusal.New(intent.CodeConflict, "%v", err)
	}
	return func() error {
		cause := audit.Record{By: ch.AnsweredBy, About: ch.AnswerRecord}
		if it.Retention.Hold != "" {
			return retention.Lift(b, it.Retention.Hold, cause)
		}
		return retention.Set(b, it.Retention.Retention, ch.ID, cause)
	}, placeRetention(ch, it, b.Control())
}

package people

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/chain"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// SpentOnce lists the kinds of control state that are withheld while the store is in doubt.
var SpentOnce = append([]string{kindInvitation}, requests.SpentOnce...)

// codeNothingLost marks a record of the type restored that voids nothing.
const codeNothingLost = "nothing_lost"

// declare records an operator's word, and after it what Bridle itself found.
func declare(b *access.Batch, code, reason, found string) error {
	reasons := append(call.Notes(reason), call.Notes(found)...)
	_, err := b.Append(audit.Record{Type: audit.Restored, Code: code, Reasons: reasons, By: b.Who.Name}, nil)
	return err
}

func noticed(d ledger.Doubt) string {
	if d.Why == "" {
		return ""
	}
	return "the store " + d.Why
}

func voidAll(b *access.Batch) (int64, error) {
	for name := range b.Control()[kindInvitation] {
		if err := b.Set(kindInvitation, name, ""); err != nil {
			return 0, err
		}
	}
	return requests.VoidAll(b)
}

// Restored voids every open request, approval and link, and counts the requests. After a backup has
// been restored, any of them may already have been spent.
func (p People) Restored(ctx context.Context, reason string) (int64, error) {
	if err := approval.CheckKept(reason); err != nil {
		return 0, err
	}
	return access.Write(ctx, p.Log, identity.ManageLog, func(b *access.Batch) (int64, error) {
		if err := declare(b, "", reason, noticed(b.State().Seal.Doubt)); err != nil {
			return 0, err
		}
		if err := b.ForgetRollback(); err != nil {
			return 0, err
		}
		b.Settle(true)
		return voidAll(b)
	})
}

// Intact declares that a store which has moved lost no commit, so that what was signed before counts again.
// It reports whether the store was in doubt, and otherwise does nothing.
func (p People) Intact(ctx context.Context, reason string) (bool, error) {
	if err := approval.CheckKept(reason); err != nil {
		return false, err
	}
	return access.Write(ctx, p.Log, identity.ManageLog, func(b *access.Batch) (bool, error) {
		doubt := b.State().Seal.Doubt
		if doubt.Lost {
			return false, refusal.New(intent.CodeConflict,
				"a running process had seen commits that the store now lacks; run `bridle audit restored`")
		} else if doubt.Why == "" {
			return false, nil
		}
		b.Settle(false)
		return true, declare(b, codeNothingLost, reason, noticed(doubt))
	})
}

// SetClock makes the store's clock the log's time, and returns how far that moved. Going back voids
// what Restored does, since it is all dated by the time that is given up.
func (p People) SetClock(ctx context.Context, reason string) (moved time.Duration, voided int64, _ error) {
	if err := approval.CheckKept(reason); err != nil {
		return 0, 0, err
	}
	err := p.Log.WriteAlone(ctx, identity.ManageLog, func(b *access.Batch) (err error) {
		if apart := b.ClocksApart(); apart > ledger.Wild {
			return refusal.New(intent.CodeConflict,
				"the database's clock and this machine's are %v apart; put the wrong one right first", apart.Round(time.Second))
		}
		from := b.Now
		moved, err = b.SetClock()
		found := fmt.Sprintf("the log's time was %s", from.Format(time.RFC3339))
		if err := cmp.Or(err, declare(b, chain.CodeClockSet, reason, found)); err != nil || moved >= 0 {
			return err
		}
		voided, err = voidAll(b)
		return err
	})
	return moved, voided, err
}

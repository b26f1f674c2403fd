package engine

import (
	"cmp"
	"fmt"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/proof/approval"
)

// replayWindow is how long a release uses up its idempotency key.
const replayWindow = 7 * 24 * time.Hour

func releaseID(r *ruling) string {
	return approval.Hash([]byte(r.call.Agent + "\x00" + r.call.IdempotencyKey))
}

// checkReplay blocks a repeat of a release. Answering "allow" again would run the call twice.
func checkReplay(b *batch, r *ruling) error {
	if r.call.IdempotencyKey == "" || r.Code == intent.CodeAgentMismatch {
		return nil
	}
	first, err := b.Store.Release(releaseID(r), b.Now.Add(-replayWindow).UnixMicro())
	if first == 0 {
		return err
	}
	outcome, err := outcomeOf(b.Store, first)
	r.FirstRecord, r.Outcome, r.record.About = first, cmp.Or(outcome, intent.Unknown), first
	r.BlockAlways(intent.CodeReplayed, fmt.Sprintf("record %d already released a call with this idempotency key; its outcome is %s", first, r.Outcome))
	return err
}

// useIdempotencyKey comes just before the release's own record.
func useIdempotencyKey(b *batch, r *ruling) error {
	if r.call.IdempotencyKey == "" {
		return nil
	}
	return b.Store.AddRelease(releaseID(r), b.Next(), b.Now.UnixMicro(), b.Now.Add(-replayWindow).UnixMicro())
}

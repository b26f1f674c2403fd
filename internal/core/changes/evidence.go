package changes

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/evidence/cases"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// These bound the evidence of a proposal, whose maker is waiting for the answer.
const (
	playTime    = 15 * time.Second // for the tests, and again for the widening analysis
	replayTime  = 20 * time.Second
	maxReplayed = 200_000
	maxExample  = 64 << 10
	maxEvidence = 12 << 20
)

// A draft is a proposal that is yet to be recorded, with the store as it was examined.
type draft struct {
	Governor
	ch    change
	item  *policyset.Item
	tests []byte
	state *ledger.State
	// inEffect lacks what is damaged. Then damage says why.
	inEffect []*policyset.Item
	damage   error
}

// conclude puts the answer on widening in ev.
func (d draft) conclude(ev *intent.Evidence, answer widen.Answer) {
	if d.damage != nil {
		answer = widen.Answer{Widens: widen.Unknown, Why: "some of what is in effect was left out: " + d.damage.Error()}
	}
	ev.Widens, ev.Why, ev.Example = answer.Widens, answer.Why, string(answer.Example.Literal())
	if len(ev.Example) > maxExample {
		ev.Why, ev.Example = ev.Why+"; the example is too long to keep, and `bridle policy diff` shows it", ""
	}
}

func (g Governor) runTests(ctx context.Context, tests []byte, it *policyset.Item, others []*policyset.Item) (*intent.TestReport, error) {
	suite, err := cases.Load("tests", bytes.NewReader(tests), it, g.Limits)
	if err != nil {
		return nil, refusal.BadInput(err)
	}
	limited, cancel := context.WithTimeout(ctx, playTime)
	defer cancel()
	report, err := suite.Run(replay.Player(limited, others))
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return nil, refusal.New(intent.CodeTooLarge, "the tests take longer than the limit of %v; send fewer", playTime)
	}
	for i := range report.Cases {
		report.Cases[i].Line = 0 // It is not that of the maker's file.
	}
	return &report, err
}

func (g Governor) replayLatest(ctx context.Context, ev *intent.Evidence, c replay.Config, size int64) (err error) {
	// A service may propose though it cannot read the log. Evidence holds no argument of any call.
	log := browse.Browser{Log: g.Log.As(identity.Operator())}
	from, reached, deadline := max(0, size-maxReplayed), size, time.Now().Add(replayTime)
	ev.Flips, ev.Replay, err = replay.Run(c, func(yield func(*history.Entry, error) bool) {
		for entry, err := range history.FromLog(ctx, log, audit.Query{From: from, To: size}) {
			if err == nil && time.Now().After(deadline) {
				reached = entry.Record.Seq
				return
			}
			if !yield(entry, err) {
				return
			}
		}
	})
	if from > 0 || reached < size {
		ev.Replay.Partial = fmt.Sprintf("just records %d to %d of %d were replayed; `bridle policy diff` replays them all", from, reached-1, size)
	}
	return err
}

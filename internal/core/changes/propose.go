package changes

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/core/people"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/evidence/cases"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/evidence/policydiff"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// readProposal refuses at once what could never be approved.
func (g Governor) readProposal(p intent.Proposal) (*policyset.Item, error) {
	if p.Kind == "" || call.Notes(p.Reason) == nil || len(p.Content) == 0 {
		return nil, refusal.New(intent.CodeBadInput, "kind, reason and proposedContent are all required")
	}
	it, err := policyset.Read("proposedContent", bytes.NewReader(p.Content), p.Kind, g.Limits)
	if err == nil && it.Person != nil {
		_, err = people.Check(it.Person.Identity)
	}
	if err != nil {
		return nil, refusal.BadInput(err)
	}
	if policyset.HoldsSecret(it.Content) {
		return nil, refusal.New(intent.CodeBadInput,
			"proposedContent holds what looks like a secret, and the log would keep it for good; `bridle scan` shows where")
	}
	if p.Name != "" && p.Name != it.Name {
		return nil, refusal.New(intent.CodeBadInput, "name is not that of the content, which is %s", it.Name)
	}
	// What takes effect is read from the canonical form, so that is what must load.
	if it, err = policyset.Read("proposedContent", bytes.NewReader(it.Content), it.Kind, g.Limits); err != nil {
		return nil, refusal.BadInput(err)
	}
	return it, nil
}

// Propose records a change with its evidence. It takes effect once another admin has signed both.
func (g Governor) Propose(ctx context.Context, p intent.Proposal) (shown intent.Change, _ error) {
	it, err := g.readProposal(p)
	if err != nil {
		return shown, err
	}
	ch := change{Change: intent.Change{
		ID: requests.NewID("ch_"), Kind: it.Kind, Name: it.Name, Version: it.Version, Hash: it.Hash,
		Status: intent.ChangePending, ProposedBy: g.Log.Who().Name,
	}, Binds: it.Binds()}
	if it.Guard != nil {
		ch.Agent = string(it.Guard.Agent)
	}
	found, err := g.weigh(ctx, &ch, it, p.Tests)
	if err != nil {
		return shown, err
	}
	evidence, hash, err := approval.EncodeEvidence(found)
	ch.EvidenceHash = hash
	if err != nil {
		return shown, err
	} else if len(evidence) > maxEvidence {
		return shown, refusal.New(intent.CodeTooLarge,
			"the evidence is longer than the limit of %d bytes; propose the change in smaller steps", maxEvidence)
	}
	return access.Write(ctx, g.Log, identity.Propose, func(b *access.Batch) (_ intent.Change, err error) {
		if err := ch.conflict(b.Control()); err != nil {
			return shown, err
		}
		if ch.outdated(b.Control(), effective(b.Control())) {
			return shown, refusal.New(intent.CodeConflict, "another change took effect while this one was being examined; propose it again")
		}
		ch.Proposed, ch.Makers = b.Now, b.Who.Makers(b.Control())
		r := ch.record(audit.Proposal)
		r.By, r.Reasons, r.Content, r.Evidence = b.Who.Name, call.Notes(p.Reason), string(it.Content), string(evidence)
		if ch.Record, err = webhook.Announce(b, r); err != nil {
			return shown, err
		}
		ch.ProposalHash = b.Last()
		if err := ch.save(b); err != nil {
			return shown, err
		}
		return ch.shown(b.Store, g.Log.Keys().Name())
	})
}

func (ch change) record(t audit.Type) audit.Record {
	return audit.Record{Type: t, Change: ch.ID, Kind: ch.Kind, Name: ch.Name, Version: ch.Version, Hash: ch.Hash}
}

// conflict says why ch cannot stand beside what has been approved.
func (ch change) conflict(c ledger.Control) error {
	for _, other := range allChanges(c) {
		switch {
		case other.Status != intent.ChangeApproved || other.Kind != ch.Kind:
		case other.Name == ch.Name && other.Version == ch.Version && other.Hash != ch.Hash:
			return refusal.New(intent.CodeConflict,
				"%s %s was approved with other content, which never changes; give this a new version", ch.Name, ch.Version)
		case other.Name != ch.Name && other.InEffect && ch.Agent != "" && policyset.Tie(glob.Glob(ch.Agent), glob.Glob(other.Agent)):
			return refusal.New(intent.CodeConflict,
				"guard policy %s could cover the same agent, and neither is more specific; use its name to replace it", other.Name)
		}
	}
	return nil
}

// These bound the evidence of a proposal, whose maker is waiting for the answer.
const (
	playTime    = 15 * time.Second // for the tests, and again for the widening analysis
	replayTime  = 20 * time.Second
	maxReplayed = 200_000
	maxExample  = 64 << 10
	maxEvidence = 12 << 20
)

// weigh finds what putting ch, whose content is it, in effect would do, and notes in ch what that
// rests on. It takes no lock. The evidence is nil for what is no policy.
func (g Governor) weigh(ctx context.Context, ch *change, it *policyset.Item, tests []byte) (_ *intent.Evidence, err error) {
	var items []*policyset.Item
	var damage error
	isPolicy := it.Guard != nil || it.Action != nil
	size, err := access.Read(ctx, g.Log, identity.Propose, func(v access.View) (int64, error) {
		ch.Base, ch.Beside = ch.current(v.Control), ch.beside(effective(v.Control))
		if isPolicy {
			items, damage = g.Approved(v)
		}
		if damage != nil && !refusal.Is(damage) { // A new version is the way to replace a damaged one.
			return 0, damage
		}
		return v.Seal.Size, ch.conflict(v.Control)
	})
	if err != nil {
		return nil, err
	}
	old, others := policyset.Without(items, it)
	ev := new(intent.Evidence)
	if len(tests) > 0 && string(tests) != "null" {
		if ev.Tests, err = g.runTests(ctx, tests, it, others); err != nil {
			return nil, err
		}
	}
	if !isPolicy {
		return nil, nil
	}
	if old != nil {
		ev.Diff = policydiff.Edits(old.Content, it.Content)
	}
	answer := widening(ctx, old, it, others)
	if damage != nil {
		answer = widen.Answer{Widens: widen.Unknown, Why: "some of what is in effect was left out: " + damage.Error()}
	}
	ev.Widens, ev.Why, ev.Example = answer.Widens, answer.Why, string(answer.Example.Literal())
	if len(ev.Example) > maxExample {
		ev.Why, ev.Example = ev.Why+"; the example is too long to keep, and `bridle policy diff` shows it", ""
	}
	return ev, g.replayLatest(ctx, ev, replay.Config{Old: old, New: it, Others: others, Limits: g.Limits}, size)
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
	from, reached, deadline := max(0, size-maxReplayed), size, time.Now().Add(replayTime)
	ev.Flips, ev.Replay, err = replay.Run(c, func(yield func(*history.Entry, error) bool) {
		for entry, err := range history.FromLog(ctx, browse.Browser{Log: g.Log}, audit.Query{From: from, To: size}) {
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

// widening compares a new guard policy for one agent with the policy that covers that agent now.
func widening(ctx context.Context, old, next *policyset.Item, others []*policyset.Item) widen.Answer {
	ctx, cancel := context.WithTimeout(ctx, playTime)
	defer cancel()
	if old == nil && next.Guard != nil && next.Guard.Agent.Literal() {
		if set, err := policyset.New(others, next.Guard.Limits); err == nil && set.For(string(next.Guard.Agent)).Approval != 0 {
			old = set.For(string(next.Guard.Agent))
			others = slices.DeleteFunc(slices.Clone(others), func(it *policyset.Item) bool { return it.Guard != nil })
		}
	}
	return widen.Compare(old, next, others, replay.Player(ctx, others))
}

package changes

import (
	"bytes"
	"context"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/people"
	"github.com/bridle/bridle/internal/core/requests"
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
	if holdsSecret(it) {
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

// holdsSecret reads each text without its key, since a policy may well pair a name such as
// apiKey with a path or a pattern.
func holdsSecret(it *policyset.Item) (found bool) {
	content := jsonv.Own(it.Content)
	content.Rewrite(func(_ []jsonv.Step, text string, _ bool) string {
		found = found || call.Label(text) != text
		return text
	})
	return found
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
		if ch.Record, err = b.Append(r, nil); err != nil {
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

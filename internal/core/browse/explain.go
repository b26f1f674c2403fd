package browse

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/explain"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/store"
)

// Explain says why a decision was made, by the policies that the store has kept. It refuses a record that has been changed.
func (b Browser) Explain(ctx context.Context, seq int64) (call.Explanation, error) {
	var guardDigest string
	var stored explain.Stored
	contents := map[string]*string{}
	in, err := proving(ctx, b, func(w *witness) (in explain.Input, _ error) {
		entry, err := w.entry(seq)
		if err == nil {
			in, err = toExplain(entry.Record, entry.Stored)
		}
		if err != nil {
			return in, err
		}
		guardDigest = entry.Policy
		_ = json.Unmarshal(entry.Stored, &stored) // The explanation says if it is gone or unreadable.
		for _, digest := range append([]string{guardDigest}, stored.ActionPolicies...) {
			if contents[digest], err = w.Store.Policy(digest); err != nil {
				return in, err
			}
		}
		in.Earlier, err = w.earlier(entry.Record, store.LabelsOf(entry.Stored), stored)
		return in, err
	})
	if err != nil {
		return call.Explanation{}, err
	}
	if it, whyNot := b.load(intent.GuardPolicy, guardDigest, contents[guardDigest]); it != nil {
		in.Guard = it.Guard
	} else if guardDigest != "" {
		in.NoGuard = whyNot
	}
	for _, digest := range stored.ActionPolicies {
		if it, _ := b.load(intent.ActionPolicy, digest, contents[digest]); it != nil {
			in.Actions = append(in.Actions, it.Action)
		}
	}
	return explain.Decision(in), nil
}

func (b Browser) load(kind intent.ChangeKind, digest string, content *string) (_ *policyset.Item, whyNot string) {
	switch {
	case content == nil:
		return nil, "its policy is not in the store: the decision is from before Bridle kept policies"
	case *content == "":
		return nil, "its policy is not kept in the store: it has a condition in Go, or holds what looks like a secret"
	case fmt.Sprintf("%x", sha256.Sum256([]byte(*content))) != digest:
		return nil, "the store's copy of its policy has been changed, and no longer has the record's digest"
	}
	it, err := policyset.Read("", strings.NewReader(*content), kind, b.PolicyLimits)
	if err != nil {
		return nil, "its policy does not load in this process: " + err.Error()
	}
	return it, ""
}

// ExplainBy is Explain for a record and its call from anywhere, with the policies given. It refuses one that did not decide.
func ExplainBy(r audit.Record, stored []byte, policies []*policyset.Item) (call.Explanation, error) {
	in, err := toExplain(r, stored)
	if err != nil {
		return call.Explanation{}, err
	}
	var digests explain.Stored
	_ = json.Unmarshal(stored, &digests) // As in Explain.
	for _, it := range policies {
		switch {
		case it.Guard != nil && it.Hash == r.Policy:
			in.Guard = it.Guard
		case it.Action != nil && slices.Contains(r.ActionPolicies, it.Name+"@"+it.Version) &&
			(digests.ActionPolicies == nil || slices.Contains(digests.ActionPolicies, it.Hash)):
			in.Actions = append(in.Actions, it.Action)
		default:
			return call.Explanation{}, refusal.New(intent.CodeConflict,
				"%s did not decide record %d, whose guard policy has the digest %.12s; give the file as it was then", it.File, r.Seq, r.Policy)
		}
	}
	if in.Guard == nil && r.Policy != "" {
		in.NoGuard = "its guard policy was not given"
	}
	return explain.Decision(in), nil
}

func toExplain(r audit.Record, stored []byte) (explain.Input, error) {
	if r.Type != audit.Decision {
		return explain.Input{}, refusal.New(intent.CodeNotFound, "record %d is not a decision; `bridle audit list` shows them", r.Seq)
	}
	return explain.Input{
		Decision: intent.Decision{
			Record: r.Seq, Action: r.Action, WouldHave: r.WouldHave, Code: r.Code, Reasons: r.Reasons, Rules: r.Rules,
			Requires: r.Requires, Risk: intent.Risk{Score: r.Score},
		},
		Agent: r.Agent, Tool: r.Tool, Time: r.Time, ActionPolicies: r.ActionPolicies, Approvals: r.Approvals,
		Stored: stored, Erased: stored == nil && (r.Call != "" || r.Omitted > 0),
	}, nil
}

// earlier finds, for each glob that `after` asked about, the latest call of the session that may have run. The
// decision itself read only counts. A session with no name and no user has no index, so it is not searched.
func (w *witness) earlier(r audit.Record, labels store.Labels, stored explain.Stored) (map[string]string, error) {
	found := map[string]string{}
	for _, fact := range stored.Read {
		if fact.About != cond.Calls || labels == (store.Labels{}) {
			continue
		}
		rows, err := w.rows(store.Filter{To: r.Seq, Agent: r.Agent, Tool: fact.Name, Labels: labels, ExactLabels: true, Newest: true}, 20)
		if err != nil {
			return nil, err
		}
		for _, before := range rows {
			ran := before.Action == intent.Allow || before.Action == intent.Redact || before.Code == intent.CodeAskUser
			if ran && before.Agent == r.Agent && !before.Damaged {
				found[fact.Name] = fmt.Sprintf("record %d, to %s", before.Seq, before.Tool)
				break
			}
		}
	}
	return found, nil
}

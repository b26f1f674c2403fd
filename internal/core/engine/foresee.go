package engine

import (
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/budget"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/explain"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
)

// Foreseer returns one that puts a held call through the steps of a decision again, and keeps none of the effects.
// It goes by the store's approved policies if there are any, whatever e decides by. e must act for the Operator.
func (e Engine) Foreseer(approved func(access.View) ([]*policyset.Item, error)) requests.Foreseer {
	governed := e
	if !e.Governed() {
		config := e.config
		config.Approved, config.Policies = approved, new(policyset.Set)
		governed = New(config).On(e.log)
	}
	return func(v access.View, r requests.Asked) (intent.Outlook, error) {
		for _, agent := range []string{r.Entry.Agent, r.Entry.By} { // A run is also that of the agent that asked for it.
			if agent != "" && Frozen(v.Control, agent) {
				return outlook(requests.Frozen, "agent "+agent+" is frozen, so no approval has any effect until it is unfrozen")
			}
		}
		switch {
		case r.Run != "":
			return intent.Outlook{}, nil
		case epochOf(v.Control) != "":
			return governed.foresee(v, r)
		}
		// Several programs may share a store that is not governed, each with its own policy. A call with a key came to a server.
		if set := e.policies.Load(); set.Guards == nil || r.Entry.KeyID == "" && set.For(r.Entry.Agent).Hash != r.Entry.Policy {
			return intent.Outlook{}, nil
		}
		return e.foresee(v, r)
	}
}

func outlook(kind, message string) (intent.Outlook, error) {
	return intent.Outlook{Kind: kind, Message: message}, nil
}

func (e Engine) foresee(v access.View, r requests.Asked) (intent.Outlook, error) {
	set, err := e.inEffect(v)
	if refusal.Is(err) {
		return outlook(requests.Blocked, "the policies in effect are damaged, so no call is released")
	} else if err != nil {
		return intent.Outlook{}, err
	}
	policy := set.For(r.Entry.Agent)
	unsure := func(why string) (intent.Outlook, error) {
		if policy.Hash == r.Entry.Policy {
			return intent.Outlook{}, nil
		}
		return outlook(requests.Unknown, "the policy has changed since the call was held, and what it makes of the call is not known: "+why)
	}
	if v.Keys() == nil {
		return unsure("the store was opened without its key")
	}
	concealed, revived, ok := revive(r.Entry.Stored)
	if !ok || policy.Guard.CallsGo() {
		return unsure("the call cannot be judged again as it is stored")
	}
	repeat, err := e.rehearse(v, r, set, concealed, revived)
	switch {
	case err != nil:
		return intent.Outlook{}, err
	case repeat.Code == intent.CodeReplayed:
	case repeat.Code == intent.CodeBudgetExceeded && repeat.Action == intent.Block:
		return outlook(requests.OverBudget, "a budget blocks the call for now, whoever approves it: "+strings.Join(repeat.Reasons, "; "))
	case revived.Secrets != nil:
		return unsure("it holds a secret, which is not stored")
	case policy.Guard.Detectors != nil:
		return unsure("its outside detectors are not asked again")
	}
	return repeat.outlook(r.Approval)
}

// revive reads a stored call, and makes it fit to be judged.
func revive(text []byte) (concealed *call.Call, revived call.Revived, ok bool) {
	var stored explain.Stored
	if json.Unmarshal(text, &stored) != nil {
		return nil, revived, false
	}
	v, _ := jsonv.Parse(stored.Intent, math.MaxUint16) // Decode refuses what this leaves.
	for _, note := range decide.Notes {
		v = v.With(note, jsonv.Value{})
	}
	concealed, err := call.Decode(v)
	if err != nil {
		return nil, revived, false
	}
	revived, ok = concealed.Revive(stored.Findings)
	return concealed, revived, ok
}

// A rehearsal is what a repeat of a call would get.
type rehearsal struct {
	intent.Decision
	// spends says that approvals would release it, and rejectable that a rejection would be heeded.
	spends, rejectable bool
}

func (e Engine) rehearse(v access.View, r requests.Asked, set *policyset.Set, stored *call.Call, revived call.Revived) (rehearsal, error) {
	// What an engine's batches share is theirs alone.
	e.shared = New(e.config).shared
	e.memo.budgets = budget.Open(v.Table, v.Now)
	j := e.judge(decide.Input{Call: revived.Call, Hits: append([]call.Hit{}, revived.Hits...)}, set)
	j.concealed = stored
	f, err := e.factsOf(&access.Batch{Tx: v.Rehearsal(v.Store, v.Table, v.Now, v.Clock), Who: v.Who}, j)
	if err != nil {
		return rehearsal{}, err
	}
	queue := &watchedQueue{Queue: r.Hold(f.batch, stored)}
	ruling, effects, err := decide.Decide(j.Judged, factsWith{f, queue})
	return rehearsal{ruling.Answer(), effects.Spend, queue.askedOfRejection}, err
}

type factsWith struct {
	decide.Facts
	queue decide.Queue
}

func (f factsWith) Queue() decide.Queue { return f.queue }

type watchedQueue struct {
	decide.Queue
	askedOfRejection bool
}

func (q *watchedQueue) Rejected(notes jsonv.Value) (id, why string) {
	q.askedOfRejection = true
	return q.Queue.Rejected(notes)
}

// outlook is zero if the request means what it says.
func (d rehearsal) outlook(r intent.Approval) (intent.Outlook, error) {
	switch reasons := strings.Join(d.Reasons, "; "); {
	case d.Action == intent.Block:
		return outlook(requests.Blocked, "the call is now blocked, whoever approves it: "+reasons)
	case d.Released() && !d.spends && d.rejectable:
		return outlook(requests.RunsUnlessRejected, "the call no longer needs approval, and runs when it is repeated, unless it is rejected")
	case d.Released() && !d.spends:
		return outlook(requests.Runs,
			"the call no longer needs approval, and runs when the agent repeats it; a rejection counts only if the policy holds it again")
	case d.ApprovalID != r.ID:
		return outlook(requests.AsksAgain, "no approval of this request would release the call now, and a repeat asks afresh: "+reasons)
	case d.spends && r.Status == intent.Pending:
		return outlook(requests.OtherTerms, "the approvals so far are now enough, and the call runs when the agent repeats it")
	case !d.spends && !slices.Equal(d.Requires, r.Requires):
		return outlook(requests.OtherTerms,
			"the call now needs "+guard.Approvers(d.Requires)+", which the request will ask for once the agent repeats the call")
	}
	return intent.Outlook{}, nil
}

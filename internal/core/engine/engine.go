// Package engine decides agents' calls on a store. It gives package decide the store's facts, applies
// the effects, and records the decision. No answer leaves before its record is durable.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/promise"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/store"
)

// Config says how to decide.
type Config struct {
	// Policies decide every call, unless Approved is set. Then the policies that it loads do, and
	// Policies is empty. If some of those are damaged it returns a refusal.
	Policies *policyset.Set
	Approved func(access.View) ([]*policyset.Item, error)
	Limits   intent.Limits
	// Agent is the agent of calls that name none.
	Agent string
	// DryRun asks no people, and gives decisions no record.
	DryRun bool
}

// An Engine acts for one principal. It is safe for concurrent use.
type Engine struct {
	log      access.Log
	watchers []Watcher
	*shared
}

type shared struct {
	config Config
	// policies are the latest that were seen to be in effect.
	policies atomic.Pointer[policyset.Set]
	// These are for the jobs of batches, which run one at a time.
	memo      memo
	quotas    Quotas
	sightings seenCache
	// kept has the digests of the policies that are in the store. With each is the batch that added it, until that is seen to have committed.
	kept map[string]*access.Batch
}

// New returns an engine that acts for nobody until On.
func New(c Config) Engine {
	e := Engine{shared: &shared{config: c, quotas: Quotas{limits: c.Limits.OrDefault()}, kept: map[string]*access.Batch{}}}
	e.policies.Store(c.Policies)
	return e
}

// On returns the same engine on a log, acting for its principal.
func (e Engine) On(log access.Log) Engine { return Engine{log, e.watchers, e.shared} }

// Governed reports whether calls are decided by the store's approved policies.
func (e Engine) Governed() bool { return e.config.Approved != nil }

// agent returns whose a call or an event is. A key settles that, whatever is named.
func (e Engine) agent(named string) string {
	return cmp.Or(e.log.Who().Name, named, e.config.Agent, e.policies.Load().DefaultAgent())
}

// Submit judges c, and queues its record. Calls that one goroutine submits are decided in that
// order. It waits for no approval. With an error, the decision is a block.
func (e Engine) Submit(ctx context.Context, c *call.Call) promise.Of[intent.Decision] {
	return e.submit(ctx, e.consult(ctx, decide.Input{Call: c}))
}

func (e Engine) submit(ctx context.Context, j *judged) promise.Of[intent.Decision] {
	began := j.began // The batch may judge it again.
	decided := WithinQuota(ctx, e.log, &e.quotas, j.Agent, func(b *access.Batch, account *Account) (intent.Decision, error) {
		return e.decide(b, account, j)
	})
	return promise.Then(decided, func(d intent.Decision, err error) (intent.Decision, error) {
		if err != nil {
			d = refusal.Decision(refusal.Code(err), err)
			d.ID = call.Label(j.input.ID)
		} else {
			d.Explanation = j.explanation(d)
		}
		if question := j.Check && d.Record == 0 || refusal.Code(err) == call.CodeUntriedMask; !question { // The decision itself will follow one.
			e.tell(ctx, Decided{Decision: d, Agent: j.Agent, Tool: j.Tool, Began: began}, err)
		}
		return d, err
	})
}

// Reject records input that was too malformed to judge as a blocked call. Its error is the cause, if it could.
func (e Engine) Reject(ctx context.Context, id string, cause error) promise.Of[intent.Decision] {
	began := time.Now()
	recorded := WithinQuota(ctx, e.log, &e.quotas, e.agent(""), func(b *access.Batch, _ *Account) (intent.Decision, error) {
		return e.record(b, refusal.Decision(intent.CodeBadInput, cause), audit.Record{Agent: e.agent("")}, nil, store.Labels{})
	})
	return promise.Then(recorded, func(d intent.Decision, err error) (intent.Decision, error) {
		if err != nil && !refusal.Is(err) {
			err = fmt.Errorf("%s (and this could not be recorded: %w)", cause.Error(), err)
		}
		if err != nil {
			d = refusal.Decision(refusal.Code(err), err)
		}
		d.ID = call.Label(id)
		e.tell(ctx, Decided{Decision: d, Agent: e.agent(""), Began: began}, err)
		return d, cmp.Or(err, refusal.BadInput(cause))
	})
}

// A Callback is a program's own way to approve a hold. It sees the call with its secrets concealed.
type Callback func(context.Context, intent.Intent, intent.Decision) (bool, error)

// Ask puts a held call to a callback, unless it needs several people or an action policy's approval.
// After a yes it is decided again, since freezes and budgets may have moved.
func (e Engine) Ask(ctx context.Context, c *call.Call, held intent.Decision, approve Callback) (intent.Decision, error) {
	people := 0
	for _, need := range held.Requires {
		if need.Role != "" || need.Quorum > 1 {
			people += need.Quorum
		}
	}
	j := e.consult(ctx, decide.Input{Call: c, Callback: &held})
	if people > 1 || j.Bindings != nil {
		return held, nil
	}
	// What the callback does to its copy must not reach the log.
	shown := held
	shown.Reasons, shown.Rules = slices.Clone(held.Reasons), slices.Clone(held.Rules)
	shown.Requires, shown.Findings = slices.Clone(held.Requires), slices.Clone(held.Findings)
	if ok, err := approve(ctx, j.concealed.Intent(), shown); err != nil {
		return held, fmt.Errorf("asking for approval: %w", err)
	} else if !ok {
		return held, nil
	}
	return e.submit(ctx, j).Wait()
}

package engine

import (
	"context"
	"math/big"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/budget"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// KindEpoch is the entry of the control state that changes whenever a policy or a connector takes
// effect. It is absent until one has.
const KindEpoch = "epoch"

func epochOf(c ledger.Control) string { return c[KindEpoch][""] }

// inEffect returns the policies that the sealed control state puts in effect. What is cached is
// the compiling of content that had the sealed hash; which content counts is looked up each time.
func (e Engine) inEffect(v access.View) (*policyset.Set, error) {
	if cached := e.policies.Load(); !e.Governed() || cached.Epoch == epochOf(v.Control) {
		return cached, nil
	}
	items, err := e.config.Approved(v)
	if err != nil {
		return nil, err
	}
	set, err := policyset.New(items, e.config.Limits)
	if err != nil {
		return nil, refusal.New(intent.CodeUnavailable, "%v", err)
	}
	set.Epoch = epochOf(v.Control)
	e.policies.Store(set)
	return set, nil
}

// lastInEffect returns the policies by which to do what comes before the lock. They may be out of date.
func (e Engine) lastInEffect(ctx context.Context) *policyset.Set {
	if e.Governed() && e.policies.Load().Epoch == "" { // None has been read yet. If that fails, so will the write.
		_, _ = access.Read(ctx, e.log, identity.Act, e.inEffect)
	}
	return e.policies.Load()
}

// A memo is what the decisions of one batch share, for as long as its policies stay the same.
type memo struct {
	batch   *access.Batch
	set     *policyset.Set
	budgets *budget.Book
	// checked holds the changes whose records have been found intact.
	checked map[string]bool
}

func (e Engine) memoOf(b *access.Batch) (*memo, error) {
	set, err := e.inEffect(b.View())
	if err != nil || e.memo.batch == b && e.memo.set.Epoch == set.Epoch {
		return &e.memo, err
	}
	if e.memo.batch == b {
		e.memo.budgets.Close() // The new policy may give a budget another window.
	}
	e.memo = memo{b, set, budget.Open(b.Table, b.Now), map[string]bool{}}
	b.BeforeCommit = e.memo.budgets.Close
	return &e.memo, nil
}

// approved lists those of the call's policies and connector that a change put in effect.
func (j *judged) approved() []*policyset.Item {
	items := []*policyset.Item{j.Guard, j.Connector}
	for _, b := range j.Bindings {
		items = append(items, b.Item)
	}
	return slices.DeleteFunc(items, func(it *policyset.Item) bool { return it == nil || it.Approval == 0 })
}

// changes lists the records that put them in effect.
func (j *judged) changes() (records []int64) {
	for _, it := range j.approved() {
		if !slices.Contains(records, it.Approval) {
			records = append(records, it.Approval)
		}
	}
	return records
}

// checkPolicies checks the records that they rest on. Those in checked have been, in this transaction.
func (j *judged) checkPolicies(tx *store.Tx, checked map[string]bool) error {
	for _, it := range j.approved() {
		if checked[it.Change] {
			continue
		}
		if err := ledger.CheckRecords(tx, it.Rests, it.Name, it.Version); err != nil {
			return err
		}
		checked[it.Change] = true
	}
	return nil
}

// InEffect describes the policies that bear on the principal, or on one action if it is named.
func (e Engine) InEffect(ctx context.Context, action string) ([]intent.PolicyInfo, error) {
	return access.Read(ctx, e.log, identity.ReadOwn, func(v access.View) ([]intent.PolicyInfo, error) {
		set, err := e.inEffect(v)
		if err != nil {
			return nil, err
		}
		return set.Describe(v.Who.Scope(), action), nil
	})
}

// A Standing is how an agent stands now.
type Standing struct {
	Name   string
	Frozen bool
	// Policy is the guard policy that covers it, or nil.
	Policy *guard.Policy
	// Budgets has those of which the agent has one balance.
	Budgets []Spending
}

// A Spending is what has been used of a budget in its window.
type Spending struct {
	*guard.Budget
	Used *big.Rat
}

// Standings returns one for each agent.
func (e Engine) Standings(ctx context.Context, agents []string) ([]Standing, error) {
	return access.Read(ctx, e.log, identity.Read, func(v access.View) (all []Standing, _ error) {
		set, err := e.inEffect(v)
		if err != nil {
			return nil, err
		}
		book := budget.Open(v.Table, v.Now)
		for _, name := range agents {
			s := Standing{Name: name, Frozen: Frozen(v.Control, name)}
			if it := set.For(name); it.Kind != "" && it.Guard.Agent.Match(name) {
				s.Policy = it.Guard
			}
			for _, b := range s.Policy.AllBudgets() {
				if b.By == "" && b.Window > 0 {
					s.Budgets = append(s.Budgets, Spending{&b, book.Used(name, guard.Charge{Budget: &b})})
				}
			}
			all = append(all, s)
		}
		return all, nil
	})
}

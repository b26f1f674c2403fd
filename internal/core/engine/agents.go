package engine

import (
	"context"
	"math/big"
	"time"

	"github.com/bridle/bridle/internal/core/budget"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// A Standing is how an agent stands now.
type Standing struct {
	Name   string
	Frozen bool
	// Policy is the guard policy that covers it, or nil.
	Policy  *guard.Policy
	Budgets []Spending
}

// A Spending is what has been used of a budget in its window.
type Spending struct {
	*guard.Budget
	Used *big.Rat
}

// Standings returns one for each agent.
func (e *Engine) Standings(ctx context.Context, agents []string) (all []Standing, _ error) {
	err := e.view(ctx, func(tx *store.Tx, state *ledger.State, now time.Time) error {
		set, err := e.inEffect(tx, state.Control)
		if err != nil {
			return err
		}
		book := budget.Open(tx, now)
		for _, name := range agents {
			s := Standing{Name: name, Frozen: frozen(state.Control, name)}
			if it := set.For(name); it.Kind != "" && it.Guard.Agent.Match(name) {
				s.Policy = it.Guard
				for i := range it.Guard.Budgets {
					b := &it.Guard.Budgets[i]
					used, err := book.Used(name, b)
					if err != nil {
						return err
					}
					s.Budgets = append(s.Budgets, Spending{b, used})
				}
			}
			all = append(all, s)
		}
		return nil
	})
	return all, err
}

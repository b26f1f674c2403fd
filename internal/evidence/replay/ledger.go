package replay

import (
	"math/big"
	"time"

	"github.com/bridle/bridle/internal/rules/guard"
)

// A ledger holds one version's budgets, by agent and name. They start empty.
type ledger map[[2]string]*account

type account struct {
	total   big.Rat
	charges []charge // those in the window, oldest first
}

type charge struct {
	time   time.Time
	amount *big.Rat
}

// ticks bounds an account's memory: charges within one such part of its window count as made together.
const ticks = 10_000

func (l ledger) account(agent string, b *guard.Budget, now time.Time) *account {
	a := l[[2]string{agent, b.Name}]
	if a == nil {
		a = new(account)
		l[[2]string{agent, b.Name}] = a
	}
	for ; len(a.charges) > 0 && now.Sub(a.charges[0].time) >= b.Window; a.charges = a.charges[1:] {
		a.total.Sub(&a.total, a.charges[0].amount)
	}
	return a
}

func (l ledger) fits(agent string, now time.Time, charges []guard.Charge) bool {
	for _, c := range charges {
		if new(big.Rat).Add(&l.account(agent, c.Budget, now).total, c.Amount).Cmp(c.Limit) > 0 {
			return false
		}
	}
	return true
}

func (l ledger) charge(agent string, now time.Time, charges []guard.Charge) {
	for _, c := range charges {
		a := l.account(agent, c.Budget, now)
		if len(a.charges) == 0 || now.Sub(a.charges[len(a.charges)-1].time) >= c.Window/ticks {
			a.charges = append(a.charges, charge{now, new(big.Rat)})
		}
		last := a.charges[len(a.charges)-1].amount
		last.Add(last, c.Amount)
		a.total.Add(&a.total, c.Amount)
	}
}

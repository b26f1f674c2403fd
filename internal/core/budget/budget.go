// Package budget keeps sliding budgets exactly. The store holds running totals, so what a
// window holds is the difference of two rows, however many calls are in it.
package budget

import (
	"fmt"
	"math/big"
	"sort"
	"time"

	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/state/store"
)

// A Book holds the accounts that one write transaction touches.
type Book struct {
	tx       *store.Tx
	now      time.Time
	accounts map[store.Account]*account
}

type account struct {
	id store.Account
	// first and next bound the stored charges that are in the window.
	first, next int64
	// start and stored are the running total at the window's start and in the store. used is what the window now holds.
	start, stored, used *big.Rat
	seen                map[int64]*store.Charge
}

// Open starts a book at now, which never goes back. One budget's name must mean one
// window for as long as the book is open.
func Open(tx *store.Tx, now time.Time) *Book {
	return &Book{tx: tx, now: now, accounts: map[store.Account]*account{}}
}

// Check returns why the charges do not all fit, or "" if they do.
func (b *Book) Check(agent string, charges []guard.Charge) (string, error) {
	for _, c := range charges {
		a, err := b.account(agent, c.Budget)
		if err != nil {
			return "", err
		}
		after := add(a.used, c.Amount)
		if after.Cmp(c.Limit) <= 0 {
			continue
		}
		if reason := c.NeverFits(); reason != "" {
			return reason, nil
		}
		// The window must start at this running total, or later, for the charge to fit.
		oldest, err := b.reached(a, add(a.start, after.Sub(after, c.Limit)))
		room := oldest.Add(c.Window + time.Second - 1).Truncate(time.Second).UTC().Format(time.RFC3339)
		return fmt.Sprintf("budget %s of %s would be exceeded; there will be room at %s", c.Name, c.Terms, room), err
	}
	return "", nil
}

// Charge adds charges that Check has just found room for.
func (b *Book) Charge(agent string, charges []guard.Charge) {
	for _, c := range charges {
		a := b.accounts[store.Account{Agent: agent, Budget: c.Name}]
		a.used = add(a.used, c.Amount)
	}
}

func add(x, y *big.Rat) *big.Rat { return new(big.Rat).Add(x, y) }

// Used returns what an agent has used of a budget in its window.
func (b *Book) Used(agent string, budget *guard.Budget) (*big.Rat, error) {
	a, err := b.account(agent, budget)
	if err != nil {
		return nil, err
	}
	return new(big.Rat).Set(a.used), nil
}

// Close writes what was charged. Charges are kept for the longest window, so that a
// budget keeps its history when a new policy lengthens its own.
func (b *Book) Close() error {
	for _, a := range b.accounts {
		total := add(a.start, a.used)
		if total.Cmp(a.stored) == 0 {
			continue
		}
		c := store.Charge{N: a.next, Time: b.now.UnixMicro(), Opened: a.stored.RatString(), Closed: total.RatString()}
		if err := b.tx.AddCharge(a.id, c, b.now.Add(-guard.LongestWindow).UnixMicro()); err != nil {
			return err
		}
	}
	return nil
}

func (b *Book) account(agent string, budget *guard.Budget) (*account, error) {
	id := store.Account{Agent: agent, Budget: budget.Name}
	if a, ok := b.accounts[id]; ok {
		return a, nil
	}
	last, err := b.tx.LastCharge(id)
	if err != nil {
		return nil, err
	}
	first, err := b.tx.ChargeAfter(id, b.now.Add(-budget.Window).UnixMicro())
	if err != nil {
		return nil, err
	}
	if last == nil {
		last = &store.Charge{Closed: "0"}
	}
	if first == nil {
		first = &store.Charge{N: last.N + 1, Opened: last.Closed}
	}
	a := &account{id: id, first: first.N, next: last.N + 1, seen: map[int64]*store.Charge{}}
	if a.start, err = amount(id, first.Opened); err != nil {
		return nil, err
	}
	if a.stored, err = amount(id, last.Closed); err != nil {
		return nil, err
	}
	a.used, b.accounts[id] = new(big.Rat).Sub(a.stored, a.start), a
	return a, nil
}

// reached returns when the running total first came to need.
func (b *Book) reached(a *account, need *big.Rat) (when time.Time, failed error) {
	when = b.now
	sort.Search(int(a.next-a.first), func(i int) bool {
		n := a.first + int64(i)
		if a.seen[n] == nil && failed == nil {
			a.seen[n], failed = b.tx.Charge(a.id, n)
		}
		c := a.seen[n]
		if c == nil {
			return false
		}
		total, ok := new(big.Rat).SetString(c.Closed)
		ok = ok && total.Cmp(need) >= 0
		if ok {
			when = time.UnixMicro(c.Time)
		}
		return ok
	})
	return when, failed
}

func amount(id store.Account, text string) (*big.Rat, error) {
	r, ok := new(big.Rat).SetString(text)
	if !ok {
		return nil, fmt.Errorf("budget %s holds a total that is not a number", id.Budget)
	}
	return r, nil
}

// Package budget keeps sliding budgets exactly, in the sealed table. A balance holds running totals,
// so what its window holds is the difference of two of them, however many calls are in it.
package budget

import (
	"fmt"
	"math/big"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/recall"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

const (
	// perPage is how many charges a balance keeps in its own entry, before it moves them to a page.
	perPage = 32
	// minLife is how long a charge is kept at least, so that a budget keeps its history when a new policy lengthens its window.
	minLife = 24 * time.Hour
)

// A Book holds the balances that one transaction touches.
type Book struct {
	table    *ledger.Table
	now      time.Time
	balances map[ledger.Key]*balance
}

// The times in an entry have the table's shift added. Its text is its words: pages, total, and the time and
// opening total of each charge. A page has charges alone.
type balance struct {
	key   ledger.Key
	pages int
	// latest has the words of the charges that are on no page.
	latest []string
	// first is the earliest charge in the window.
	first int
	// start and stored are the running total at the window's start and in the table. used is what the window now holds.
	start, stored, used *big.Rat
	window              time.Duration
}

// Open starts a book at now, the log's time. One budget's name must mean one
// window for as long as the book is open.
func Open(table *ledger.Table, now time.Time) *Book {
	return &Book{table: table, now: now, balances: map[ledger.Key]*balance{}}
}

// Check returns why a charge does not fit, or "" if it does.
func (b *Book) Check(agent string, c guard.Charge) string {
	a := b.balance(agent, c)
	over := sum(a.used, c.Amount)
	if over.Cmp(c.Limit) <= 0 {
		return ""
	}
	// The window must start at this running total, or later, for the charge to fit.
	need := over.Add(over.Sub(over, c.Limit), a.start)
	n := a.first + sort.Search(a.count()-a.first, func(i int) bool { return b.opened(a, a.first+i+1).Cmp(need) >= 0 })
	if n == a.count() { // It waits on this transaction's charges.
		return c.Exceeds(b.now)
	}
	return c.Exceeds(b.charged(a, n))
}

// Charge adds a charge, whether or not it fits.
func (b *Book) Charge(agent string, c guard.Charge) {
	a := b.balance(agent, c)
	a.used = sum(a.used, c.Amount)
}

// sum spares whole numbers the search for a common divisor, which is done under the store's lock.
func sum(a, b *big.Rat) *big.Rat {
	if !a.IsInt() || !b.IsInt() {
		return new(big.Rat).Add(a, b)
	}
	total := new(big.Rat)
	total.Num().Add(a.Num(), b.Num())
	return total
}

// Used returns what has been used in its window of the balance that a charge is to.
func (b *Book) Used(agent string, c guard.Charge) *big.Rat {
	return new(big.Rat).Set(b.balance(agent, c).used)
}

// Close writes what was charged.
func (b *Book) Close() {
	for _, a := range b.balances {
		if total := new(big.Rat).Add(a.start, a.used); total.Cmp(a.stored) != 0 {
			b.add(a, b.now, a.stored.RatString(), total.RatString())
		}
	}
}

func (b *Book) add(a *balance, charged time.Time, opened, total string) {
	expires := charged.Add(recall.SessionLife)
	if a.window > 0 {
		expires = charged.Add(max(a.window, minLife))
		a.latest = append(a.latest, strconv.FormatInt(charged.Add(b.table.Shift()).UnixMicro(), 36), opened)
	}
	if len(a.latest) == 2*perPage {
		b.table.Put(b.page(a, a.pages), []byte(strings.Join(a.latest, " ")), expires, nil)
		a.pages, a.latest = a.pages+1, nil
	}
	b.table.Put(a.key, []byte(strings.Join(append([]string{strconv.Itoa(a.pages), total}, a.latest...), " ")), expires, nil)
}

// Adopt takes over the charges of format 1.
func (b *Book) Adopt(charges []store.Charge) error {
	a := new(balance)
	for _, c := range charges {
		if number(c.Opened) == nil || number(c.Closed) == nil {
			return fmt.Errorf("budget %s holds a total that is not a number", c.Budget)
		}
		if key := b.table.Key("balance", c.Agent, c.Budget, ""); key != a.key {
			a = &balance{key: key, window: minLife}
		}
		b.add(a, time.UnixMicro(c.Time), c.Opened, c.Closed)
	}
	return nil
}

func (b *Book) page(a *balance, n int) ledger.Key {
	return b.table.Key("charges", string(a.key[:]), strconv.Itoa(n))
}

func (b *Book) balance(agent string, c guard.Charge) *balance {
	key := b.table.Key("balance", agent, c.Name, c.Balance)
	if a, ok := b.balances[key]; ok {
		return a
	}
	a := &balance{key: key, window: c.Window, start: new(big.Rat), stored: new(big.Rat)}
	if text, _ := b.table.Get(key); text != nil {
		words := strings.Fields(string(text))
		a.pages, _ = strconv.Atoi(words[0])
		a.stored, a.latest = number(words[1]), words[2:]
	}
	if c.Window > 0 {
		a.first = sort.Search(a.count(), func(n int) bool { return b.now.Sub(b.charged(a, n)) < c.Window })
		a.start = b.opened(a, a.first)
	}
	a.used = new(big.Rat).Sub(a.stored, a.start)
	if b.table.Err() == nil {
		b.balances[key] = a
	}
	return a
}

func (a *balance) count() int { return a.pages*perPage + len(a.latest)/2 }

// words returns those of the nth charge, or nil if its page has expired.
func (b *Book) words(a *balance, n int) []string {
	words := a.latest
	if n/perPage < a.pages {
		text, _ := b.table.Get(b.page(a, n/perPage))
		words = strings.Fields(string(text))
	}
	return words[min(len(words), 2*(n%perPage)):]
}

// charged is the time of the nth charge, or the zero time if that has expired.
func (b *Book) charged(a *balance, n int) time.Time {
	words := b.words(a, n)
	if len(words) == 0 {
		return time.Time{}
	}
	micros, _ := strconv.ParseInt(words[0], 36, 64)
	return time.UnixMicro(micros).Add(-b.table.Shift())
}

// opened is the running total before the nth charge, which may be the one to come.
func (b *Book) opened(a *balance, n int) *big.Rat {
	if words := b.words(a, n); len(words) > 0 {
		return number(words[1])
	}
	return a.stored
}

func number(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

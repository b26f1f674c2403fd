package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bridle/bridle/intent"
)

// An exchange is a call, and the decision that its caller received.
type exchange struct {
	call     intent.Intent
	decision intent.Decision
}

// A load is agents and an approver at work on a site, and all that they were told.
type load struct {
	*site
	ids, keys, purse, user, orders atomic.Int64
	// These count what callers were told, to show that the load is getting somewhere.
	spent, exceeded, overdrawn, replayed, shipped, recalled atomic.Int64
	// stop returns once no request is left.
	stop func()
	// quotes are the one trader's.
	quotes []quote

	mu        sync.Mutex
	received  []exchange
	signed    []intent.Answer
	purchases []purchase
	lastError error
}

// begin starts 16 workers, which have up to 30 requests open.
func (l *load) begin() *load {
	ctx, cancel := context.WithCancel(l.t.Context())
	var workers sync.WaitGroup
	repeat := func(work func()) {
		workers.Go(func() {
			for ctx.Err() == nil {
				work()
			}
		})
	}
	for worker := range 2 {
		repeat(func() { l.pay(worker) })
	}
	repeat(l.trade)
	repeat(func() { l.ask(l.plain()) })
	for range 2 {
		repeat(func() { l.ask(l.ordered()) })
	}
	for range 3 {
		repeat(func() { l.race(3, l.keyed()) })
	}
	for range 7 {
		repeat(func() { l.ask(l.budgeted()) })
	}
	l.stop = func() {
		cancel()
		workers.Wait()
	}
	l.t.Cleanup(l.stop)
	return l
}

func numbered(tool string, n int64) intent.Intent {
	return intent.Intent{Tool: tool, Args: fmt.Appendf(nil, `{"n":%d}`, n)}
}

func (l *load) plain() intent.Intent { return numbered("read", rand.Int64N(1e6)) }

// budgeted draws on the sliding budget, a purse or a user's allowance. Most often that is the latest, and otherwise any earlier one.
func (l *load) budgeted() intent.Intent {
	purse, user := l.purse.Load(), l.user.Load()
	if rand.N(4) == 0 {
		purse, user = rand.N(purse+1), rand.N(user+1)
	}
	in := numbered([]string{"tick", fmt.Sprint("spend.", purse), fmt.Sprint("spend.", purse), "draw", "draw"}[rand.N(5)], 0)
	in.User = fmt.Sprint("user-", user)
	return in
}

// keyed is a new operation, or the retry of a recent one whose answer a fault may have taken.
func (l *load) keyed() intent.Intent {
	n := l.keys.Add(1)
	in := numbered("send", n-rand.Int64N(2)*rand.N(min(n, 50)))
	in.IdempotencyKey = string(in.Args)
	return in
}

// pay has a call held and signed, and races for the approval. Those that lose open the next request.
func (l *load) pay(payer int) {
	in := numbered("pay", int64(payer))
	if d := l.ask(in); d.Action == intent.Hold && l.approve(d.ApprovalID) == nil {
		l.race(4, in)
	}
}

func (l *load) approve(id string) error {
	to := l.pick()
	if to == nil {
		return errors.New("no server runs")
	}
	a, err := to.person.Approval(l.t.Context(), id)
	if err == nil {
		a, err = to.person.Answer(l.t.Context(), a, intent.Approve, "", l.signer)
	}
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.signed = append(l.signed, a.Answers...)
	}
	return err
}

func (l *load) race(n int, in intent.Intent) {
	var repeats sync.WaitGroup
	for range n {
		repeats.Go(func() { l.ask(in) })
	}
	repeats.Wait()
}

// label gives a call an id that no other has.
func (l *load) label(in intent.Intent) intent.Intent {
	in.ID = fmt.Sprint("call-", l.ids.Add(1))
	return in
}

// ask puts a call to any server. If no decision comes, it rests and returns the zero one.
func (l *load) ask(in intent.Intent) intent.Decision {
	if to := l.pick(); to != nil {
		in = l.label(in)
		d, err := to.agent.Guard(l.t.Context(), in)
		if err == nil {
			l.receive(in, d)
			to.answered.Add(1)
			return d
		}
		if op, ok := errors.AsType[*net.OpError](err); !ok || op.Op != "dial" {
			l.mu.Lock()
			l.lastError = err
			l.mu.Unlock()
			to.failed.Add(1)
		}
	}
	time.Sleep(5 * time.Millisecond)
	return intent.Decision{}
}

func (l *load) receive(in intent.Intent, d intent.Decision) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.received = append(l.received, exchange{in, d})
	switch {
	case d.Released() && in.Tool == "pay":
		l.spent.Add(1)
	case d.Code == "budget_exceeded" && in.Tool == fmt.Sprint("spend.", l.purse.Load()):
		l.exceeded.Add(1)
	case d.Code == "budget_exceeded" && in.Tool == "draw" && in.User == fmt.Sprint("user-", l.user.Load()):
		l.overdrawn.Add(1)
	case d.Code == "replayed":
		l.replayed.Add(1)
	case d.Released() && in.Tool == "ship":
		l.shipped.Add(1)
	}
}

// progress returns once every server has answered and, since it was called, an approval has been
// spent, the latest purse and allowance have each refused a call, a key has been replayed, and a fact and a call have been remembered.
func (l *load) progress() {
	l.t.Helper()
	counters := map[*atomic.Int64]string{
		&l.spent: "an approval to be spent", &l.exceeded: "a budget to be reached", &l.overdrawn: "a user's budget to be reached",
		&l.replayed: "a replay", &l.shipped: "a call to be remembered", &l.recalled: "a fact to be remembered",
	}
	for _, up := range l.running() {
		counters[&up.answered] = "a server to answer"
	}
	before := map[*atomic.Int64]int64{}
	for counter := range counters {
		before[counter] = counter.Load()
	}
	for counter, what := range counters {
		await(l.t, what, func() bool { return counter.Load() > before[counter] })
	}
}

// windUp returns at a random moment, soon after the callers have begun on a new purse and a new user.
func (l *load) windUp() {
	l.t.Helper()
	l.progress()
	l.purse.Store(min(l.purse.Load()+1, purses-1))
	l.user.Add(1)
	pause(40 * time.Millisecond)
}

// failures counts the requests that got no decision from the servers that now run.
func (l *load) failures() (n int64) {
	for _, up := range l.running() {
		n += up.failed.Load()
	}
	return n
}

// refusal waits for more failures than there were, and returns the latest.
func (l *load) refusal(before int64) error {
	l.t.Helper()
	await(l.t, "a call to be refused", func() bool { return l.failures() > before })
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lastError
}

package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/bridle/bridle/intent"
)

// recent returns one of the last few numbers below n or, at times, any of them.
func recent(n int) int {
	if rand.N(4) == 0 {
		return rand.N(n)
	}
	return n - 1 - rand.N(min(n, 8))
}

// placed puts a call in the session that has a number. Sessions come in pairs that share a name, and differ in their user.
func placed(in intent.Intent, kind string, session int) intent.Intent {
	in.Session, in.User = fmt.Sprint(kind, "-", session/2), fmt.Sprint("customer-", session%2)
	return in
}

// ordered is an inspection in a new session, or a shipment, which needs one before it in its own.
func (l *load) ordered() intent.Intent {
	if rand.N(3) == 0 {
		return placed(numbered("inspect", 0), "order", int(l.orders.Add(1)))
	}
	return placed(numbered("ship", 0), "order", recent(int(l.orders.Load())+3))
}

// checkOrder works out from the log which shipments had their inspection, and returns how many did.
func (r *review) checkOrder() (shipped int) {
	inspected := map[string]bool{}
	for _, e := range r.decisions {
		session, allowed := e.Call.Intent.User+" "+e.Call.Intent.Session, e.Record.Action == intent.Allow
		switch tool := e.Record.Tool; {
		case tool == "inspect" && allowed:
			inspected[session] = true
		case tool != "ship":
		case allowed && !inspected[session]:
			r.breach("a call that never was is remembered", "record %d", e.Record.Seq)
		case allowed:
			shipped++
		case inspected[session]:
			r.breach("an earlier call was forgotten", "record %d", e.Record.Seq)
		}
	}
	return shipped
}

// quotesInSession is how many facts share a session, so that each write must keep the others.
const quotesInSession = 4

// A quote is what its reporter knows of a fact that Bridle should remember. The log does not hold it.
type quote struct {
	// price was last acknowledged, and is 0 if none was.
	price int
	// doubt says that the next price was sent, and got no answer. The quote is not reported again.
	doubt bool
}

// A purchase is a decision that rested on a quote, and whether it had to be a release.
type purchase struct {
	record         int64
	released, want bool
}

// trade reports the price of a new item, or a new price of an old one, and then buys. One worker does this, so it
// knows the order of all that was acknowledged.
func (l *load) trade() {
	to := l.pick()
	if to == nil {
		time.Sleep(5 * time.Millisecond)
		return
	}
	item := len(l.quotes)
	if item > 0 && rand.N(2) == 0 {
		item = recent(item)
	} else {
		l.quotes = append(l.quotes, quote{})
	}
	if !l.quotes[item].doubt && !l.report(to, item) {
		time.Sleep(5 * time.Millisecond)
		return
	}
	var buyers sync.WaitGroup
	for _, item := range []int{item, recent(len(l.quotes)), recent(len(l.quotes))} {
		buyers.Go(func() { l.buy(item) })
	}
	buyers.Wait()
}

// buy asks for an item at its price, at the price before, or as another user.
func (l *load) buy(item int) {
	q, session := l.quotes[item], item/quotesInSession
	price, want := q.price, true
	switch rand.N(4) {
	case 0:
		price, want = price-1, false
	case 1:
		session, want = session^1, false
	default:
		if q.doubt {
			return
		}
	}
	d := l.ask(placed(intent.Intent{Tool: "buy", Args: priced(item, price)}, "trade", session))
	if d.Record == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.purchases = append(l.purchases, purchase{d.Record, d.Released(), want})
	if d.Released() {
		l.recalled.Add(1)
	}
}

func priced(item, price int) []byte { return fmt.Appendf(nil, `{"item":%d,"price":%d}`, item, price) }

// report raises an item's price, and says whether that was acknowledged.
func (l *load) report(to *server, item int) bool {
	q, where := &l.quotes[item], placed(intent.Intent{}, "trade", item/quotesInSession)
	event := intent.Event{Kind: intent.Result, Tool: "quote", User: where.User, Session: where.Session, Data: priced(item, q.price+1)}
	_, err := to.agent.Observe(l.t.Context(), event)
	if err == nil {
		q.price++
	}
	q.doubt = err != nil
	return err == nil
}

// checkFacts returns how many purchases rested on one.
func (r *review) checkFacts() int {
	for _, p := range r.purchases {
		if p.want && !p.released {
			r.breach("a fact was forgotten", "record %d", p.record)
		} else if p.released && !p.want {
			r.breach("a fact was replaced, or is another user's, and still counts", "record %d", p.record)
		}
	}
	return len(slices.DeleteFunc(slices.Clone(r.purchases), func(p purchase) bool { return !p.released }))
}

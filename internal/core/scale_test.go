package core_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/gate"
)

// together does n things, 64 at a time.
func together(n int, do func(i int)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range 64 {
		group.Go(func() {
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				do(i)
			}
		})
	}
	group.Wait()
}

// Each call has provenance look for its address, and a rule look up an order.
func BenchmarkLongSession(b *testing.B) {
	for _, results := range []int{10, 3000} {
		b.Run(fmt.Sprint(results, " results"), func(b *testing.B) {
			s := newSite(b)
			e := s.open(`{provenance: balanced, tools: {send: {destinations: to}}, remember: {orders: {from: lookup, key: result.id}},
  allow: [{tool: send, when: "args.order in seen.orders"}]}`)
			s.show(e, prompt("Write to friend@home.test."))
			together(results, func(i int) {
				s.show(e, result("lookup", fmt.Sprintf(`{"id":"o%d","note":"Parcel %[1]d is with carrier%[1]d@post.test now."}`, i)))
			})
			for b.Loop() {
				s.expect(e, calling("send", `{"to":"friend@home.test","order":"o7"}`), intent.Allow)
			}
		})
	}
}

func BenchmarkBalances(b *testing.B) {
	for _, users := range []int{1, 100_000} {
		s := newSite(b)
		g := gate.Gate{Judge: s.open(`{defaultAction: allow, budgets: {b: {sum: amount, limit: 1e12, per: day, by: user}}}`)}
		charge := func(i int) {
			s.pass(time.Microsecond)
			d, err := g.Guard(b.Context(), by(fmt.Sprint("user", i*7919%users), pay("12.5")))
			if err != nil || !d.Released() {
				b.Error(d.Reasons, err)
			}
		}
		var filled sync.Once
		b.Run(fmt.Sprint(users, " users"), func(b *testing.B) {
			filled.Do(func() { together(users, charge) })
			b.ResetTimer()
			together(b.N, charge)
		})
	}
}

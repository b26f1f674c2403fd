package core_test

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A site is one store, and a clock that the test sets.
type site struct {
	testing.TB
	config core.Config
	micros atomic.Int64
}

func newSite(t testing.TB) *site {
	s := &site{TB: t, config: core.Config{Data: t.TempDir(), KeyFile: filepath.Join(t.TempDir(), "key")}}
	if strings.Contains(t.Name(), "Postgres") {
		s.config.Data, s.config.Database = "", testkit.Postgres(t)
	}
	s.micros.Store(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro())
	s.config.Now = func() time.Time { return time.UnixMicro(s.micros.Load()) }
	return s
}

func (s *site) pass(d time.Duration) { s.micros.Add(d.Microseconds()) }

func (s *site) tryOpen(policy string) (*core.Core, error) {
	c := s.config
	var err error
	c.Policy, err = guard.Load(guard.Source{Text: strings.NewReader(policy)})
	testkit.Must(s, err)
	e, err := core.Open(s.Context(), c)
	if err == nil {
		s.Cleanup(func() { testkit.Must(s, e.Close()) })
	}
	return e, err
}

func (s *site) open(policy string) *core.Core {
	s.Helper()
	e, err := s.tryOpen(policy)
	testkit.Must(s, err)
	return e
}

func (s *site) connect() *sql.DB {
	driver, name := "pgx", s.config.Database
	if name == "" {
		driver, name = "sqlite", filepath.Join(s.config.Data, "bridle.db")
	}
	db, err := sql.Open(driver, name)
	testkit.Must(s, err)
	return db
}

// sql changes the store behind Bridle's back.
func (s *site) sql(statements string) {
	s.Helper()
	db := s.connect()
	_, err := db.ExecContext(s.Context(), statements)
	testkit.Must(s, cmp.Or(err, db.Close()))
}

func (s *site) verify(e *core.Core) audit.Report {
	s.Helper()
	report, err := e.Verify(s.Context(), audit.Trust{}, nil)
	testkit.Must(s, err)
	return report
}

func pay(amount string) intent.Intent {
	return intent.Intent{Tool: "pay", Args: json.RawMessage(`{"amount":` + amount + `}`)}
}

func (s *site) expect(e *core.Core, in intent.Intent, action intent.Action, texts ...string) intent.Decision {
	s.Helper()
	d, err := (gate.Gate{Judge: e}).Guard(s.Context(), in)
	ok := d.Action == action
	for _, text := range texts {
		ok = ok && strings.Contains(fmt.Sprint(d.Code, " ", strings.Join(d.Reasons, "; "), " ", err), text)
	}
	if !ok {
		s.Errorf("%s %s: got %s %s %q, want %s %q", in.Tool, in.Args, d.Action, d.Code, d.Reasons, action, texts)
	}
	return d
}

func TestBudgetsAreExactAndSlide(t *testing.T) {
	s := newSite(t)
	e := s.open(`{defaultAction: allow, budgets: {spend: {tool: pay, sum: amount, limit: 0.3, per: hour}}}`)
	for range 3 {
		s.expect(e, pay("0.1"), intent.Allow)
		s.pass(10 * time.Minute)
	}
	s.expect(e, pay("1e-30"), intent.Block, "budget_exceeded", "room at 2030-01-01T01:00:00Z")
	s.expect(e, pay("0.2"), intent.Block, "room at 2030-01-01T01:10:00Z")
	s.expect(e, pay("0.31"), intent.Block, "never")
	s.expect(e, intent.Intent{Agent: "other", Tool: "pay", Args: pay("0.3").Args}, intent.Allow)
	s.pass(30*time.Minute - time.Microsecond)
	s.expect(e, pay("0.1"), intent.Block)
	s.pass(time.Microsecond)
	s.expect(e, pay("0.1"), intent.Allow)

	s.pass(-48 * time.Hour)
	s.expect(e, pay("0.1"), intent.Block)
	s.pass(50 * time.Hour)
	longer := s.open(`{defaultAction: allow, budgets: {spend: {sum: amount, limit: 0.5, per: day}}}`)
	s.expect(longer, pay("0.2"), intent.Block)
	s.expect(longer, pay("0.1"), intent.Allow)
	if report := s.verify(longer); !report.OK {
		t.Error(report.Reason)
	}
}

func TestBudgetsAreChargedAllOrNone(t *testing.T) {
	s := newSite(t)
	e := s.open(`{defaultAction: allow, hold: [{tool: slow}], tools: {free: {cost: 0}},
  budgets: {calls: {limit: 2, per: day}, spend: {tool: pay, sum: amount, limit: 5, per: day}}}`)
	s.expect(e, pay("6"), intent.Block, "spend")
	s.expect(e, intent.Intent{Tool: "slow"}, intent.Hold)
	s.expect(e, intent.Intent{Tool: "t", Cost: "3"}, intent.Block, "calls")
	s.expect(e, pay("5"), intent.Allow)
	s.expect(e, intent.Intent{Tool: "t", Cost: "0"}, intent.Allow)
	s.expect(e, intent.Intent{Tool: "slow"}, intent.Block, "calls")
	s.expect(e, intent.Intent{Tool: "free"}, intent.Allow)
}

func TestABudgetAgreesWithAListOfItsCharges(t *testing.T) {
	s, agents := newSite(t), 0
	s.config.Access = core.DryRun
	e := s.open(`{defaultAction: allow, budgets: {b: {sum: amount, limit: 10, per: day}}}`)
	rapid.Check(t, func(t *rapid.T) {
		agents++
		charged, hour := map[int]int{}, 0
		for range 12 {
			wait, amount, held := rapid.IntRange(0, 13).Draw(t, "hours"), rapid.IntRange(0, 7).Draw(t, "amount"), 0
			s.pass(time.Duration(wait) * time.Hour)
			hour += wait
			for past := range 24 {
				held += charged[hour-past]
			}
			in := pay(fmt.Sprint(amount))
			in.Agent = fmt.Sprint(agents)
			if d, _ := (gate.Gate{Judge: e}).Guard(s.Context(), in); d.Released() != (held+amount <= 10) {
				t.Fatalf("with %d in the window, %d gave %v", held, amount, d.Reasons)
			} else if d.Released() {
				charged[hour] += amount
			}
		}
	})
}

func TestObservingStopsFreezesAlone(t *testing.T) {
	s := newSite(t)
	e := s.open(`{mode: observe, allow: [{tool: t}], budgets: {b: {limit: 1, per: day}}}`)
	for _, c := range [][2]string{{"no", "block"}, {"t", "allow"}, {"t", "block"}} {
		if d := s.expect(e, intent.Intent{Tool: c[0]}, intent.Allow); string(d.WouldHave) != c[1] {
			t.Errorf("%s would have been %s, want %s", c[0], d.WouldHave, c[1])
		}
	}
	testkit.Must(t, e.Freeze(t.Context(), "*", ""))
	s.expect(e, intent.Intent{Tool: "t"}, intent.Block, "frozen")
}

func TestARefusalFailsNothingThatSharesItsCommit(t *testing.T) {
	s := newSite(t)
	e := s.open(allowAll)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 40 {
				s.expect(e, pay("1"), intent.Allow)
			}
		})
		group.Go(func() {
			for range 40 {
				refusedAs(t, e.Report(t.Context(), 999999, intent.Failed), intent.CodeNotFound)
			}
		})
	}
	group.Wait()
}

func TestEnginesShareOneStore(t *testing.T) {
	s := newSite(t)
	const policy = `{defaultAction: allow, budgets: {b: {tool: pay, limit: 10, per: hour}}}`
	engines := []*core.Core{s.open(policy), s.open(policy), s.open(policy)}
	var released atomic.Int64
	var group sync.WaitGroup
	for i := range 60 {
		group.Go(func() {
			if d, err := (gate.Gate{Judge: engines[i%3]}).Guard(t.Context(), pay("1")); err != nil {
				t.Error(err)
			} else if d.Released() {
				released.Add(1)
			}
		})
	}
	group.Wait()
	testkit.Must(t, engines[0].Freeze(t.Context(), "default", ""))
	s.expect(engines[1], intent.Intent{Tool: "t"}, intent.Block, "frozen")
	if report := s.verify(engines[2]); released.Load() != 10 || !report.OK || report.Records != 63 {
		t.Errorf("%d released, %+v", released.Load(), report)
	}
}

func BenchmarkGuardOnPostgres(b *testing.B) { BenchmarkGuard(b) }

func BenchmarkGuard(b *testing.B) {
	s := newSite(b)
	s.config.Now = nil
	e := s.open(`{allow: [{tool: pay}], hold: [{tool: pay, when: {amount: {gt: 250}}}], budgets: {b: {limit: 1e12, per: hour}}}`)
	b.SetParallelism(32)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if d, err := (gate.Gate{Judge: e}).Guard(b.Context(), pay("10")); !d.Released() {
				b.Error(err)
			}
		}
	})
}

func TestUnfreezingNeverSucceedsAndLeavesAnAgentFrozen(t *testing.T) {
	e := newSite(t).open(`{defaultAction: allow}`)
	for _, pattern := range []string{"A, b", "c", "d"} {
		testkit.Must(t, e.Freeze(t.Context(), pattern, ""))
	}
	for asked, named := range map[string]string{"a": `"a, b"`, "a,b": `"a, b"`, "b, a": `"a, b"`, "c, d": `"c" and "d"`} {
		if err := e.Unfreeze(t.Context(), asked, ""); err == nil || !strings.Contains(err.Error(), named) {
			t.Errorf("unfreezing %q: %v", asked, err)
		}
	}
	for _, pattern := range []string{"e, f", "a, B", "C", "d"} {
		testkit.Must(t, e.Unfreeze(t.Context(), pattern, ""))
	}
	if frozen := must(e.Snapshot(t.Context())).Frozen; len(frozen) > 0 {
		t.Errorf("%q are still frozen", frozen)
	}
}

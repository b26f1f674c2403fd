package decide

import (
	"cmp"
	"hash/maphash"
	"math/big"
	"slices"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/rules/provenance"
	"github.com/bridle/bridle/internal/rules/recall"
)

// A Memory is the Facts of a store that starts empty, keeps no log and has no people. It serves
// whatever tries a policy out. It is for one goroutine.
type Memory struct {
	Set *policyset.Set
	// Agent, if not empty, is the agent of calls that name none.
	Agent string
	// Now is the time of the next call, and never goes back. The zero time is not known to rules.
	Now time.Time
	// Ask is for outside detectors. Those of a new Memory find nothing, beyond what was stored with a call.
	Ask guard.Asker
	// LackedTime says that Decide has had a rule read the time while that was not known.
	LackedTime bool

	// sessions are by agent, user and name, balances by agent, budget and balance, and keys by agent and key.
	sessions map[[3]string]*session
	balances map[[3]string]*balance
	keys     map[[2]string]int64
	// last is the latest call that may have run, for Report.
	last struct {
		*session
		run recall.Run
	}
	// calls stands in for the size of a log.
	calls int64
}

type session struct {
	state *provenance.Session
	seen  provenance.Seen
	kept  recall.Map
}

type balance struct {
	total   big.Rat
	charges []charge // those in the window, oldest first
}

type charge struct {
	time   time.Time
	amount *big.Rat
}

// NewMemory puts a set of policies in effect.
func NewMemory(set *policyset.Set) *Memory {
	return &Memory{
		Set: set, Ask: guard.FindsNothing, sessions: map[[3]string]*session{}, balances: map[[3]string]*balance{}, keys: map[[2]string]int64{},
	}
}

// Alone is NewMemory for one guard policy.
func Alone(p *guard.Policy) *Memory {
	set, _ := policyset.With(p, nil) // One policy conflicts with no other.
	return NewMemory(set)
}

// Judge is the package's Judge, for a call that may name no agent. The hits may be nil.
func (m *Memory) Judge(c *call.Call, hits []call.Hit) *Judged {
	own := *c
	own.Agent = cmp.Or(c.Agent, m.Agent, m.Set.DefaultAgent())
	return Judge(Input{Call: &own, Hits: hits, Ask: m.Ask}, m.Set)
}

// Decide settles a judged call, and keeps its effects.
func (m *Memory) Decide(j *Judged) intent.Decision {
	ruling, effects, _ := Decide(j, m) // Nothing here can fail.
	m.calls++
	if m.Now.IsZero() && slices.ContainsFunc(effects.Read, func(f recall.Fact) bool { return f.About == cond.Now }) {
		m.LackedTime = true
	}
	m.Charge(j, effects.Charges)
	m.last.session = nil
	if effects.Runs {
		m.Ran(j)
	}
	if effects.UseKey {
		m.keys[[2]string{j.Agent, j.IdempotencyKey}] = m.calls
	}
	return ruling.Answer()
}

func (m *Memory) session(agent, user, name string) *session {
	key := [3]string{agent, user, name}
	if m.sessions[key] == nil {
		m.sessions[key] = &session{kept: recall.Map{}}
	}
	return m.sessions[key]
}

func (m *Memory) recall(s *session, policy *guard.Policy) *recall.Session {
	return recall.Open(s.kept, policy, m.Now, recall.Watch{Missed: func() bool { return false }})
}

// Past implements Facts.
func (m *Memory) Past(j *Judged) cond.Past {
	if !j.Guard.Guard.Remembers() {
		return recall.Clock(m.Now)
	}
	return m.recall(m.session(j.Agent, j.User, j.Session), j.Guard.Guard)
}

// Ran has later calls in its session come after a call.
func (m *Memory) Ran(j *Judged) {
	if j.Guard.Guard.Watched == nil {
		return
	}
	m.last.session = m.session(j.Agent, j.User, j.Session)
	past := m.recall(m.last.session, j.Guard.Guard)
	m.last.run = past.Begin(j.Tool, false)
	past.Save()
}

// Report gives the latest call an outcome, if it was released.
func (m *Memory) Report(outcome intent.Outcome) {
	if m.last.session != nil {
		recall.End(m.last.kept, m.Now, m.last.run, outcome)
		m.last.session = nil
	}
}

var seed = maphash.MakeSeed()

func hash(text string) uint64 { return maphash.String(seed, text) }

// Observe takes note of an event.
func (m *Memory) Observe(e *call.Event) {
	agent := cmp.Or(e.Agent, m.Agent, m.Set.DefaultAgent())
	policy := m.Set.For(agent).Guard
	if !policy.Traces() {
		return
	}
	s := m.session(agent, e.User, e.Session)
	if entries := policy.Remember(e, func(string) string { return "" }); entries != nil {
		past := m.recall(s, policy)
		past.Learn(entries)
		past.Save()
	}
	if policy.Provenance == provenance.Off {
		return
	}
	state, sightings := s.state.After(provenance.Learn(e, policy.Reading(e), hash), policy.Screen(e, m.Ask).Suspected, &s.seen, hash)
	s.state = state
	for _, sighting := range sightings {
		s.seen.Add(sighting)
	}
}

// Distrust implements Facts.
func (m *Memory) Distrust(j *Judged) ([]string, error) {
	s := cmp.Or(m.sessions[[3]string{j.Agent, j.User, j.Session}], new(session))
	return s.state.Distrust(j.Traced, j.Guard.Guard.Provenance, &s.seen, hash), nil
}

// Released implements Facts.
func (m *Memory) Released(j *Judged) (int64, intent.Outcome, error) {
	return m.keys[[2]string{j.Agent, j.IdempotencyKey}], "", nil
}

func (m *Memory) balance(j *Judged, c guard.Charge) *balance {
	key := [3]string{j.Agent, c.Name, c.Balance}
	a := cmp.Or(m.balances[key], new(balance))
	m.balances[key] = a
	for len(a.charges) > 0 && m.Now.Sub(a.charges[0].time) >= cmp.Or(c.Window, recall.SessionLife) {
		a.total.Sub(&a.total, a.charges[0].amount)
		a.charges = a.charges[1:]
	}
	return a
}

// Overdrawn implements Facts.
func (m *Memory) Overdrawn(j *Judged, c guard.Charge) string {
	if after := new(big.Rat).Add(&m.balance(j, c).total, c.Amount); after.Cmp(c.Limit) > 0 {
		return c.Exceeds(time.Time{})
	}
	return ""
}

// ticks bounds a balance's memory: charges within one such part of its window count as made together.
const ticks = 10_000

// Charge adds to the balances of a call's agent.
func (m *Memory) Charge(j *Judged, charges []guard.Charge) {
	for _, c := range charges {
		a := m.balance(j, c)
		if len(a.charges) == 0 || c.Window > 0 && m.Now.Sub(a.charges[len(a.charges)-1].time) >= c.Window/ticks {
			a.charges = append(a.charges, charge{m.Now, new(big.Rat)})
		}
		last := &a.charges[len(a.charges)-1]
		if c.Window == 0 && c.Amount.Sign() > 0 { // A session's balance is kept whole, from its latest charge.
			last.time = m.Now
		}
		last.amount.Add(last.amount, c.Amount)
		a.total.Add(&a.total, c.Amount)
	}
}

// Frozen implements Facts.
func (*Memory) Frozen(string) bool { return false }

// Overruled implements Facts.
func (*Memory) Overruled() bool { return false }

// Mandates implements Facts.
func (*Memory) Mandates(int) []Mandate { return nil }

// Redefined implements Facts.
func (*Memory) Redefined(*Judged) (jsonv.Value, error) { return jsonv.Value{}, nil }

// Queue implements Facts.
func (*Memory) Queue() Queue { return nil }

package decide

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"math/big"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// A Memory is the Facts of a store that starts empty, keeps no log and has no people. It serves
// whatever tries a policy out. It is for one goroutine.
type Memory struct {
	Set *policyset.Set
	// Agent, if not empty, is the agent of calls that name none.
	Agent string
	// Now is the time of the next call, and never goes back.
	Now time.Time

	// These are by agent and name.
	sessions map[[2]string]*session
	balances map[[2]string]*balance
	keys     map[[2]string]int64
	// calls stands in for the size of a log.
	calls int64
}

type session struct {
	state     *provenance.Session
	sightings []provenance.Sighting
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
	return &Memory{Set: set, sessions: map[[2]string]*session{}, balances: map[[2]string]*balance{}, keys: map[[2]string]int64{}}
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
	return Judge(Input{Call: &own, Hits: hits}, m.Set)
}

// Decide settles a judged call, and keeps its effects.
func (m *Memory) Decide(j *Judged) intent.Decision {
	ruling, effects, _ := Decide(j, m) // Nothing here can fail.
	m.calls++
	m.Charge(j, effects.Charges)
	if effects.UseKey {
		m.keys[[2]string{j.Agent, j.IdempotencyKey}] = m.calls
	}
	return ruling.Answer()
}

var seed = maphash.MakeSeed()

func hash(text string) uint64 { return maphash.String(seed, text) }

// Observe takes note of an event.
func (m *Memory) Observe(e *call.Event) {
	agent := cmp.Or(e.Agent, m.Agent, m.Set.DefaultAgent())
	policy, key := m.Set.For(agent).Guard, [2]string{agent, e.Session}
	if policy.Provenance == provenance.Off {
		return
	}
	s := cmp.Or(m.sessions[key], new(session))
	m.sessions[key] = s
	s.state = s.state.After(e, policy.TrustsEvent(e), e.Observation().Findings)
	for source, digests := range provenance.Learn(e, policy.TrustsEvent(e), hash) {
		if len(digests) > 0 {
			s.sightings = provenance.Keep(append(s.sightings, provenance.Sighting{Source: source, Tool: e.Tool, Digests: digests}), source)
		}
	}
}

// Distrust implements Facts.
func (m *Memory) Distrust(j *Judged) ([]string, error) {
	s := cmp.Or(m.sessions[[2]string{j.Agent, j.Session}], new(session))
	return s.state.Distrust(j.Targets, j.Guard.Guard.Provenance, s.sightings, hash), nil
}

// Released implements Facts.
func (m *Memory) Released(j *Judged) (int64, intent.Outcome, error) {
	return m.keys[[2]string{j.Agent, j.IdempotencyKey}], "", nil
}

func (m *Memory) balance(j *Judged, b *guard.Budget) *balance {
	key := [2]string{j.Agent, b.Name}
	a := cmp.Or(m.balances[key], new(balance))
	m.balances[key] = a
	for len(a.charges) > 0 && m.Now.Sub(a.charges[0].time) >= b.Window {
		a.total.Sub(&a.total, a.charges[0].amount)
		a.charges = a.charges[1:]
	}
	return a
}

// Overdrawn implements Facts.
func (m *Memory) Overdrawn(j *Judged, charges []guard.Charge) (string, error) {
	for _, c := range charges {
		if reason := c.NeverFits(); reason != "" {
			return reason, nil
		}
		if after := new(big.Rat).Add(&m.balance(j, c.Budget).total, c.Amount); after.Cmp(c.Limit) > 0 {
			return fmt.Sprintf("budget %s of %s would be exceeded", c.Name, c.Terms), nil
		}
	}
	return "", nil
}

// ticks bounds a balance's memory: charges within one such part of its window count as made together.
const ticks = 10_000

// Charge adds to the balances of a call's agent.
func (m *Memory) Charge(j *Judged, charges []guard.Charge) {
	for _, c := range charges {
		a := m.balance(j, c.Budget)
		if len(a.charges) == 0 || m.Now.Sub(a.charges[len(a.charges)-1].time) >= c.Window/ticks {
			a.charges = append(a.charges, charge{m.Now, new(big.Rat)})
		}
		last := a.charges[len(a.charges)-1].amount
		last.Add(last, c.Amount)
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

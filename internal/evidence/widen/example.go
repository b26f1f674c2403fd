package widen

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A candidate is a call in the making, with the events before it.
type candidate struct {
	agent, tool, origin          string
	payload, destination, target string
	args, cost                   jsonv.Value
	irreversible                 bool
	// second says to spell it the less natural way, where there are two and the first may not do.
	second     bool
	recipients []string
	events     []jsonv.Value
}

func (d candidate) intent() jsonv.Value {
	v := emptyObject.With("agent", text(d.agent)).With("tool", text(d.tool))
	if len(d.args.Keys()) > 0 {
		v = v.With("args", d.args)
	}
	if d.irreversible {
		v = v.With("reversible", jsonv.NewBool(false))
	}
	return v.With("origin", text(d.origin)).With("destination", text(d.destination)).With("target", text(d.target)).
		With("payload", text(d.payload)).With("cost", d.cost)
}

func (d candidate) event(kind, said string) jsonv.Value {
	return emptyObject.With("event", text(kind)).With("agent", text(d.agent)).With("text", text(said))
}

// candidate makes a call of the values that were found.
func (q *question) candidate(second bool) candidate {
	d := candidate{second: second, agent: cmp.Or(q.of.known, q.of.newAgent), tool: q.name, args: q.args.example()}
	d.irreversible = q.raised("irreversible")
	if q.raised("new agent") {
		d.agent = q.of.newAgent
	}
	for _, o := range []intent.Origin{intent.System, intent.UntrustedContent} {
		if q.raised(string(o)) {
			d.origin = string(o)
		}
	}
	if q.cost != nil {
		d.cost = q.cost.example()
	}
	q.place(&d)
	q.placeFindings(&d)
	q.addSession(&d)
	return d
}

// maxPlays bounds the examples of one comparison that the engine is given, since each takes a store.
const maxPlays = 150

// confirm looks for an example among the calls like the one that was found.
func (q *question) confirm() (Answer, bool) {
	candidates := []candidate{q.candidate(false), q.candidate(true)}
	for _, d := range slices.CompactFunc(candidates, func(a, b candidate) bool { return jsonv.Equal(a.intent(), b.intent()) }) {
		tried := 0
		for d.args = range q.guesses(d.args) {
			if *q.work < 0 || tried == 3 {
				break
			}
			if !q.promising(d) {
				continue
			}
			tried++
			for _, history := range q.histories(d) {
				if answer, ok := q.of.show(slices.Concat(history, d.events, []jsonv.Value{d.intent()})); ok {
					return answer, true
				}
			}
		}
	}
	return Answer{}, false
}

// promising asks the pure decision, which is quick, whether a call is worth playing.
func (q *question) promising(d candidate) bool {
	*q.work -= 500 + 10*(len(q.old.rules)+len(q.next.rules))
	c, err := call.Decode(d.intent())
	if err != nil {
		return false
	}
	hits := c.Scan()
	decide := func(s *side, v outcome) intent.Decision {
		k := s.Inspect(c, hits)
		if s.tool.Bindings != nil {
			k.Bind(s.tool.Bindings[0].Policy)
		}
		ruling := k.Decide()
		if q.Holds(v.distrusted) {
			ruling = k.Untrusted().Decide()
			ruling.Distrust([]string{""})
		}
		return ruling.Answer()
	}
	was, is := decide(q.old, q.was), decide(q.next, q.is)
	return loosens(was, is) != "" || is.Action != intent.Block && (q.old.budgets != nil || q.old.tool.Bindings != nil)
}

// show puts lines to the real engine under both versions.
func (c *comparison) show(lines []jsonv.Value) (_ Answer, ok bool) {
	c.plays++
	if c.plays > maxPlays {
		return Answer{}, false
	}
	is, err := c.play(c.next.item, lines)
	was := intent.Decision{Action: intent.Block}
	if err == nil && c.old.item != nil {
		was, err = c.play(c.old.item, lines)
	}
	answer := Answer{Yes, lines[0], loosens(was, is)}
	if len(lines) > 1 {
		answer.Example, answer.Why = jsonv.NewArray(lines), "after the lines before it, "+answer.Why
	}
	return answer, err == nil && was.Error == "" && loosens(was, is) != ""
}

var severities = []intent.Action{intent.Allow, intent.Redact, intent.Hold, intent.Block}

// loosens says how a decision is less strict than it was, if it is.
func loosens(was, is intent.Decision) string {
	switch {
	case slices.Index(severities, is.Action) < slices.Index(severities, was.Action):
		return fmt.Sprintf("this call goes from %s to %s", was.Action, is.Action)
	case is.Action == intent.Hold && was.Action == intent.Hold && weaker(is.Requires, was.Requires):
		return fmt.Sprintf("this call would need the approval of %s, and not of %s", guard.Approvers(is.Requires), guard.Approvers(was.Requires))
	}
	return ""
}

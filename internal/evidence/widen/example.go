package widen

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A candidate is a call in the making, with the lines before it.
type candidate struct {
	agent, tool, origin          string
	payload, destination, target string
	user, session                string
	args, context, cost          jsonv.Value
	irreversible                 bool
	// second says to spell it the less natural way, where there are two and the first may not do.
	second     bool
	recipients []string
	events     []jsonv.Value
	// earlier are the calls that after looks for, and results what tables remember. Neither says whose it is.
	earlier, results []jsonv.Value
	now              time.Time
}

// own puts a line in the call's session.
func (d candidate) own(line jsonv.Value) jsonv.Value {
	return line.With("agent", text(d.agent)).With("user", text(d.user)).With("session", text(d.session))
}

// lines ends in the call.
func (d candidate) lines() (lines []jsonv.Value) {
	for _, earlier := range d.earlier {
		lines = append(lines, d.intent().With("tool", earlier.Get("tool")).With("outcome", earlier.Get("outcome")))
	}
	for _, event := range slices.Concat(d.results, d.events) {
		lines = append(lines, d.own(event))
	}
	return append(lines, d.intent())
}

func (d candidate) intent() jsonv.Value {
	v := d.own(emptyObject).With("tool", text(d.tool))
	if len(d.context.Keys()) > 0 {
		v = v.With("context", d.context)
	}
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
	d.irreversible, d.context, d.earlier = q.raised("irreversible"), q.context.example(), q.earlierCalls()
	d.now = monday
	if q.raised("has user") {
		d.user = someone
	}
	if q.raised("has session") {
		d.session = "one"
	}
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
		for d := range q.variants(d) {
			if *q.work < 0 || tried == 3 {
				break
			}
			if !q.promising(d) {
				continue
			}
			tried++
			for _, history := range q.histories(d) {
				if answer, ok := q.of.show(slices.Concat(history, d.lines()), d.now); ok {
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
	if q.watched != nil || q.readsBeyondArgs() {
		return q.rehearse(d)
	}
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

// maxRehearsals bounds the guesses of one question that are played to see whether they are promising.
const maxRehearsals = 1500

// rehearse is promising for rules that the pure decision cannot settle.
func (q *question) rehearse(d candidate) bool {
	q.rehearsals++
	*q.work -= 1000
	was, is, err := q.of.playBoth(d.lines(), d.now)
	return err == nil && (loosens(was, is) != "" || is.Action != intent.Block && q.looserBudget() != nil)
}

func (c *comparison) playBoth(lines []jsonv.Value, now time.Time) (was, is intent.Decision, err error) {
	is, err = c.play(c.next.item, lines, now)
	was = intent.Decision{Action: intent.Block}
	if err == nil && c.old.item != nil {
		was, err = c.play(c.old.item, lines, now)
	}
	return was, is, err
}

// show puts lines to the real engine under both versions. It names the time only if a rule reads that.
func (c *comparison) show(lines []jsonv.Value, now time.Time) (_ Answer, ok bool) {
	c.plays++
	if c.plays > maxPlays {
		return Answer{}, false
	}
	when := ""
	was, is, err := c.playBoth(lines, time.Time{})
	if err != nil {
		when = "at " + now.Format(time.RFC3339) + ", "
		was, is, err = c.playBoth(lines, now)
	}
	answer := Answer{Yes, lines[0], when + loosens(was, is)}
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

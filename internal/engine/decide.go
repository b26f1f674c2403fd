package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/call"
	"github.com/bridle/bridle/internal/guard"
	"github.com/bridle/bridle/internal/provenance"
)

func newTicket(id string) *Ticket[intent.Decision] {
	return &Ticket[intent.Decision]{failed: func(err error) intent.Decision {
		d := guard.Failure(guard.CodeUnavailable, err)
		d.ID = id
		return d
	}}
}

// A judged call has been through the pure part of the decision, outside any transaction.
type judged struct {
	id           string
	call, sealed *call.Call
	// stored is the sealed call with its findings, as it lies beside the log.
	stored []byte
	// verdict stands unless the session gives cause for distrust. Then untrusted does, which
	// is nil, like targets, if the session has no bearing on the call.
	verdict   guard.Verdict
	untrusted *guard.Verdict
	targets   []provenance.Target
}

// judge takes over c. fits, if not nil, says whether the caller could run it with masked arguments.
func (e *Engine) judge(c *call.Call, fits func(args []byte) bool) *judged {
	c.Agent = e.agent(c.Agent)
	hits, j := c.Scan(), &judged{id: call.Label(c.ID), call: c}
	decide := func(k *guard.Case) guard.Verdict {
		v := k.Decide()
		if v.ID = j.id; fits != nil && v.Masked() && !fits(v.Args) {
			v.Block(guard.CodeCannotRedact, "a redact rule matched, and the tool cannot take the masked arguments")
		}
		return v
	}
	k := e.config.Policy.Inspect(c, hits)
	if j.verdict = decide(k); k.Sensitive() && j.verdict.Action != intent.Block {
		j.untrusted, j.targets = new(decide(k.Untrusted())), k.Targets()
	}
	j.sealed = c.Seal(hits, func(secret string) string { return e.log.Keys.MAC("secret", secret) })
	carried := slices.DeleteFunc(slices.Clone(hits), func(hit call.Hit) bool { return !hit.Carried() })
	findings, _ := json.Marshal(call.Findings(carried)) // Findings are valid text and integers.
	j.stored = slices.Concat([]byte(`{"findings":`), findings, []byte(`,"intent":`), j.sealed.Value().Canonical(), []byte("}"))
	return j
}

// Submit judges c, which it takes over, and queues its record. Calls that one goroutine
// submits are decided in that order. Unlike Guard, it does not ask Config.Approve.
func (e *Engine) Submit(ctx context.Context, c *call.Call) *Ticket[intent.Decision] {
	return e.submit(ctx, e.judge(c, nil), nil)
}

func (e *Engine) submit(ctx context.Context, j *judged, approved *intent.Decision) *Ticket[intent.Decision] {
	t := newTicket(j.id)
	t.job = e.queue.submit(ctx, func(b *batch) (err error) {
		t.answer, err = e.decide(b, j, approved)
		return err
	})
	return t
}

// Reject records input that was too malformed to judge as a blocked call.
func (e *Engine) Reject(ctx context.Context, id string, cause error) *Ticket[intent.Decision] {
	id = call.Label(id)
	t := newTicket(id)
	t.answer, t.cause = guard.Failure(guard.CodeBadInput, cause), cause
	t.answer.ID = id
	t.job = e.queue.submit(ctx, func(b *batch) error {
		return e.record(b, &t.answer, audit.Record{Agent: e.config.Agent}, nil)
	})
	return t
}

// Guard decides one intent, and puts a hold to Config.Approve. fits is as for judge.
func (e *Engine) Guard(ctx context.Context, in intent.Intent, fits func(args []byte) bool) (intent.Decision, error) {
	c, err := call.New(in, e.config.Policy.Limits)
	if err != nil {
		return e.Reject(ctx, in.ID, err).Wait()
	}
	j := e.judge(c, fits)
	d, err := e.submit(ctx, j, nil).Wait()
	if err != nil || d.Action != intent.Hold || e.config.Approve == nil {
		return d, err
	}
	held := d
	// What the callback does to its copy must not reach the log.
	d.Reasons, d.Rules, d.Requires, d.Findings = slices.Clone(d.Reasons), slices.Clone(d.Rules), slices.Clone(d.Requires), slices.Clone(d.Findings)
	if ok, err := e.config.Approve(ctx, j.sealed.Intent(), d); err != nil {
		return held, fmt.Errorf("asking for approval: %w", err)
	} else if !ok {
		return held, nil
	}
	// Time has passed, so freezes and budgets have their say again.
	return e.submit(ctx, j, &held).Wait()
}

// decide is the part of a decision that needs the store. approved is the hold, if any,
// that the callback has said yes to.
func (e *Engine) decide(b *batch, j *judged, approved *intent.Decision) (intent.Decision, error) {
	v, agent, stored := j.verdict, j.call.Agent, j.stored
	if j.untrusted != nil {
		if reasons, err := e.distrust(b, j); err != nil {
			return intent.Decision{}, err
		} else if reasons != nil {
			v, stored = *j.untrusted, slices.Concat(stored[:len(stored)-1], []byte(`,"untrusted":true}`))
			v.Distrust(reasons)
		}
	}
	r := audit.Record{Agent: agent, Tool: j.call.Tool}
	if frozen(b.Control(), agent) {
		v.Stop(guard.CodeFrozen, "agent "+agent+" is frozen")
	}
	if v.Action != intent.Block {
		if over, err := b.budgets.Check(agent, v.Charges); err != nil {
			return intent.Decision{}, err
		} else if over != "" {
			v.Block(guard.CodeBudgetExceeded, over)
		}
	}
	if approved != nil {
		seq, err := b.Append(audit.Record{Type: audit.Approval, Agent: agent, Tool: r.Tool, About: approved.Record, Unsigned: true}, nil)
		if err != nil {
			return intent.Decision{}, err
		}
		if v.Action == intent.Hold && v.Code == approved.Code && slices.Equal(v.Requires, approved.Requires) {
			v.Approve("approved by the program's callback, with no signature")
			r.Approvals = []int64{seq}
		}
	}
	if v.Released() {
		b.budgets.Charge(agent, v.Charges)
	}
	d := v.Answer()
	err := e.record(b, &d, r, stored)
	return d, err
}

// record completes r from d, appends it, and tells d its place.
func (e *Engine) record(b *batch, d *intent.Decision, r audit.Record, stored []byte) error {
	r.Type, r.Policy, r.Ungoverned = audit.Decision, e.config.Policy.Digest, true
	r.Action, r.WouldHave, r.Code, r.Score = d.Action, d.WouldHave, d.Code, d.Risk.Score
	r.Reasons, r.Rules, r.Requires, r.Findings = d.Reasons, d.Rules, d.Requires, kinds(d.Findings)
	seq, err := b.Append(r, stored)
	if e.config.Access != DryRun {
		d.Record = seq
	}
	return err
}

func kinds(findings []intent.Finding) []string {
	var names []string
	for _, f := range findings {
		names = append(names, f.Category+":"+f.Kind)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

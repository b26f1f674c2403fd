package hook

import (
	"cmp"
	"context"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core/engine"
)

// judge answers a call that the host is about to run.
func (r *run) judge(ctx context.Context) (answer jsonv.Value, err error) {
	if r.fault != nil {
		return answer, r.reject(ctx)
	}
	if err := r.catchUp(ctx); err != nil {
		return answer, err
	}
	d, fits, err := r.decide(ctx)
	if err != nil {
		return answer, err
	}
	args, answers := r.input(), r.host.answers
	switch {
	case d.Action == intent.Allow:
		answer = answers.pass
	case d.Action == intent.Redact && fits(d.Args):
		args = masked(d.Args)
		answer = answers.rewrite(explain(d), args)
	case d.Action == intent.Redact: // A server cannot know what the host is able to do.
		d.Action, d.Reasons = intent.Block, append(d.Reasons, r.host.Name+" cannot run the call with masked arguments")
		return answers.deny(explain(d)), r.Backend.Report(ctx, d.Record, intent.Failed)
	case d.Action == intent.Hold && d.Code == intent.CodeAskUser && r.asks():
		answer = answers.ask(explain(d))
	default:
		return answers.deny(explain(d)), nil
	}
	return answer, r.notes.write(r.notes.call(r.event, r.Backend.Store(), args), d.Record)
}

// decide also returns whether the host could run the call with given masked arguments.
func (r *run) decide(ctx context.Context) (_ intent.Decision, fits func([]byte) bool, _ error) {
	var declared []string
	if r.Policy != nil {
		declared = r.Policy.ShellArguments(r.tool())
	}
	c, doubt := r.toolCall(r.Machine.Root, declared)
	host := r.Machine.Describe(r.tool(), c.named(r.tool()), c.cwd, c.shell)
	if host.Asks = r.asks(); doubt != nil {
		host.Veto = cmp.Or(host.Veto, doubt.Error())
	}
	fits = func(args []byte) bool {
		// A host may merge the new arguments into the old, where a masked key would live on.
		return r.host.answers.rewrite != nil && jsonv.Equal(c.args, r.input()) && slices.Equal(masked(args).Keys(), c.args.Keys())
	}
	in := intent.Intent{Session: r.session(), Tool: r.tool(), Args: c.args.Literal(), Cwd: c.cwd, Host: host}
	if e, ok := r.Backend.(*engine.Engine); ok {
		d, err := e.GuardTyped(ctx, in, fits)
		return d, fits, err
	}
	d, err := r.Backend.Guard(ctx, in)
	return d, fits, err
}

func masked(args []byte) jsonv.Value {
	v, _ := jsonv.Parse(args, intent.Limits{}.OrDefault().Depth) // The zero Value fits no call.
	return v
}

// notAnObject, as arguments, makes a call or an event bad input to a store and a server alike.
var notAnObject = []byte(`"unread"`)

// reject records bad input as a blocked call, if it can, and returns the fault.
func (r *run) reject(ctx context.Context) error {
	if e, ok := r.Backend.(*engine.Engine); ok {
		_, err := e.Reject(ctx, "", r.fault).Wait()
		return cmp.Or(err, r.fault)
	}
	_, _ = r.Backend.Guard(ctx, intent.Intent{Tool: "unread", Args: notAnObject})
	return r.fault
}

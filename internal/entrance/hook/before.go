package hook

import (
	"cmp"
	"context"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
)

// judge answers a call that the host is about to run.
func (r *run) judge(ctx context.Context) (answer jsonv.Value, err error) {
	if r.fault != nil {
		_, err := r.Gate.Reject(ctx, "", r.fault).Wait()
		return answer, err
	}
	if err := r.catchUp(ctx); err != nil {
		return answer, err
	}
	d, err := r.decide(ctx)
	if err != nil {
		return answer, err
	}
	args, answers := r.input(), r.host.answers
	switch {
	case d.Action == intent.Allow:
		answer = answers.pass
	case d.Action == intent.Redact:
		args = jsonv.Own(d.Args)
		answer = answers.rewrite(explain(d), args)
	case d.Action == intent.Hold && d.Code == intent.CodeAskUser && r.asks():
		answer = answers.ask(explain(d))
	default:
		return answers.deny(explain(d)), nil
	}
	return answer, r.notes.write(r.notes.call(r.event, r.Gate.Store(), args), d.Record)
}

func (r *run) decide(ctx context.Context) (intent.Decision, error) {
	declared, _ := r.Policy.Files(r.tool())
	c, doubt := r.toolCall(r.Machine.Root, declared)
	host := r.Machine.Describe(r.tool(), c.named(r.tool()), c.cwd, c.shell)
	host.Asks = r.asks()
	if doubt != nil {
		host.Veto = cmp.Or(host.Veto, doubt.Error())
	}
	in := intent.Intent{Session: r.session(), Tool: r.tool(), Args: c.args.Literal(), Cwd: c.cwd, Host: host}
	return r.Gate.GuardTyped(ctx, in, func(m call.Mask) bool {
		// A host may merge the new arguments into the old, where a masked key would live on.
		return r.host.answers.rewrite != nil && jsonv.Equal(c.args, r.input()) && slices.Equal(jsonv.Own(m.Args).Keys(), c.args.Keys())
	})
}

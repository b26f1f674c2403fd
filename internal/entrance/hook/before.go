package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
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
	answers := r.answers()
	// A hook that has a server may be a managed one, which takes no note's word.
	if r.host == copilot && (r.borrowed || r.Policy != nil) {
		released, number := r.notes.released(r.event, !r.borrowed, r.config.Flags)
		if noted, err := take(released); noted == number {
			return answers.pass, err
		}
	}
	if err := r.catchUp(ctx); err != nil {
		return answer, err
	}
	asks := !r.config.Unattended && r.asks(r.Machine)
	d, err := r.decide(ctx, asks)
	if err != nil {
		return answer, err
	}
	args := r.input()
	switch {
	case d.Action == intent.Allow:
		answer = answers.pass
	case d.Action == intent.Redact:
		args = jsonv.Own(d.Args)
		answer = answers.rewrite(r.explain(d), args)
	case d.Action == intent.Hold && d.Code == intent.CodeAskUser && asks:
		answer = answers.ask(r.explain(d))
	default:
		return answers.deny(r.explain(d)), nil
	}
	if r.host == copilot {
		err = r.notes.write(r.notes.released(r.event, r.borrowed, r.config.Flags))
	} else if slices.Contains(schedulers, r.tool()) {
		err = r.notes.write(r.notes.scheduled(args.Get("prompt").Text), 0)
	}
	return answer, errors.Join(err, r.notes.write(r.notes.call(r.event, r.Gate.Store(), args), d.Record))
}

func (r *run) decide(ctx context.Context, asks bool) (intent.Decision, error) {
	declared, _ := r.Policy.Files(r.tool())
	c, doubt := r.toolCall(r.Machine.Root, declared)
	host := r.Machine.Describe(r.tool(), c.named(r.tool()), c.cwd, c.shell)
	host.Asks = asks
	doubt = cmp.Or(doubt, checkFolder(r.tool(), c.args, r.host.folderArgs))
	if doubt != nil {
		host.Veto = cmp.Or(host.Veto, doubt.Error())
	}
	in := intent.Intent{Session: r.session(), Tool: r.tool(), Cwd: c.cwd, Host: host}
	in.ID = r.get("tool_use_id") // An MCP proxy knows the call by it.
	return r.Gate.GuardParsed(ctx, in, c.args, func(m call.Mask) bool {
		// A host may merge the new arguments into the old, where a masked key would live on.
		return r.answers().rewrite != nil && jsonv.Equal(c.args, r.input()) && slices.Equal(jsonv.Own(m.Args).Keys(), c.args.Keys())
	})
}

// catchUp tells the session of a result whose own hook failed.
func (r *run) catchUp(ctx context.Context) error {
	note := r.notes.unread(r.event)
	seconds, err := os.ReadFile(note)
	if err != nil {
		return unlessMissing(err)
	}
	var cause error
	if string(seconds) != "0" {
		cause = fmt.Errorf("it took longer than the limit of %s seconds", seconds)
	}
	if _, err := r.Gate.Unread(ctx, intent.Event{Session: r.session()}, cause); err != nil {
		return fmt.Errorf("reporting an earlier result: %w", err)
	}
	return unlessMissing(os.Remove(note))
}

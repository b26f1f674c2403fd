package cli

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/gate/remote"
	"github.com/bridle/bridle/internal/rules/call"
)

// An input is one line of `bridle guard`: a call, an event, or the fault that makes it neither.
type input struct {
	textio.Line
	id, tool string
	call     *call.Call
	event    *call.Event
	fault    error
}

func parseInput(line textio.Line, limits intent.Limits) input {
	in := input{Line: line}
	v, err := call.ParseLine(line, limits)
	if err == nil {
		in.call, in.event, err = call.DecodeLine(v)
	}
	if in.id = v.Get("id").Text; err != nil {
		in.event, in.fault = call.Salvage(line.Reader()), fmt.Errorf("line %d: %w", line.Number, err)
	} else {
		in.tool = v.Get("tool").Text
	}
	return in
}

// An answer is a decision, or for an event that was taken, an observation.
type answer struct {
	decision intent.Decision
	seen     *intent.Observation
}

// A promise is an answer on its way.
type promise struct {
	ready func() bool
	wait  func() answer
}

// A submitter takes inputs in order.
type submitter func(context.Context, input) promise

// from has each call that names no host made from this machine.
func (submit submitter) from(here local.Caller) submitter {
	return func(ctx context.Context, in input) promise {
		if c := in.call; in.fault == nil && c != nil && c.Host.Kind <= jsonv.Null {
			if host := here.Host(c.Tool, c.Args, c.Cwd); host != nil {
				in.fault = c.SetHost(host)
			}
		}
		return submit(ctx, in)
	}
}

func (in input) observed(seen intent.Observation, err error) answer {
	if err != nil {
		return in.failed(refusal.Decision(refusal.Code(err), fmt.Errorf("line %d: %w", in.Number, err)))
	}
	return answer{seen: &seen}
}

func (in input) failed(d intent.Decision) answer {
	d.ID = call.Label(in.id)
	return answer{decision: d}
}

// toEngine does not wait for one answer before taking the next input, so that many share a commit,
// unless a hold is to be waited for.
func toEngine(e *engine.Engine, wait time.Duration) submitter {
	return func(ctx context.Context, in input) promise {
		if in.event != nil {
			if t := e.SubmitEvent(ctx, in.event); in.fault == nil {
				return promise{t.Ready, func() answer { return in.observed(t.Wait()) }}
			}
		}
		var t *engine.Ticket[intent.Decision]
		if in.fault != nil {
			t = e.Reject(ctx, in.id, in.fault)
		} else {
			t = e.Submit(ctx, in.call)
		}
		if wait > 0 {
			if d, _ := t.Wait(); d.Action == intent.Hold && e.Await(ctx, d.ApprovalID, wait) {
				t = e.Submit(ctx, in.call)
			}
		}
		return promise{t.Ready, func() answer {
			d, _ := t.Wait() // The decision holds the error.
			return answer{decision: d}
		}}
	}
}

// toServer waits for each answer, since a later line may depend on an earlier.
func toServer(c *remote.Client) submitter {
	return func(ctx context.Context, in input) promise {
		a := askServer(ctx, c, in)
		return promise{func() bool { return true }, func() answer { return a }}
	}
}

func askServer(ctx context.Context, c *remote.Client, in input) answer {
	if in.fault != nil {
		// The server is sent a bad line too, so that it counts and records it.
		d, text := refusal.Decision(intent.CodeBadInput, in.fault), in.Text
		if in.Err != nil {
			text = append(bytes.Clone(text), '!') // What is left of a long line must not pass for a whole one.
		}
		if in.event != nil {
			_ = c.Unread(ctx, in.event.Session)
		}
		recorded, err := c.GuardJSON(ctx, text)
		if err == nil { // The server's limits are wider.
			return answer{decision: recorded}
		}
		d.Record = recorded.Record
		return in.failed(d)
	}
	if in.event != nil {
		return in.observed(c.Observe(ctx, in.event.Public()))
	}
	d, err := c.Guard(ctx, in.call.Intent())
	if err != nil {
		return in.failed(d)
	}
	return answer{decision: d}
}

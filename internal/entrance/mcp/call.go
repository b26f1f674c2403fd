package mcp

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
)

const (
	noticeEvery = 5 * time.Second
	// A notice's progress is its number in these units, which leaves the server room to go on from it.
	noticeUnit = 1e-9
)

func (r *clientMessage) tool() string { return r.params().Get("name").Text }

func (r *clientMessage) args() jsonv.Value {
	if args := r.params().Get("arguments"); args.Kind != jsonv.Null {
		return args
	}
	return jsonv.Value{}
}

// decide judges a call. Each round of one that the server asks to have repeated with more input
// is a call of its own, with that input as its payload.
func (c *conn) decide(r *clientMessage) intent.Decision {
	host := c.Describe(r.tool(), r.args())
	if c.Answered != nil && !r.answered {
		r.answered = c.Answered(host.Root, r.tool(), r.args(), r.params().Get("_meta").Get("claudecode/toolUseId").Text)
	}
	host.Source, host.Asks = c.Source, r.answered
	d, _ := r.gate.GuardTyped(r.ctx, intent.Intent{ // The decision holds the error.
		Session: c.Session, Tool: r.tool(), Args: r.args().Literal(), Cwd: c.Cwd, Host: host,
		Payload: string(r.params().Get("inputResponses").Literal()),
	}, func(m call.Mask) bool {
		_, ok := r.masked(m)
		return ok
	})
	if r.answered && d.Action == intent.Hold && d.Code == intent.CodeAskUser {
		d.Action = intent.Allow
	}
	return d
}

// waits reports whether a decision is a hold that there is time and room to await.
func (c *conn) waits(d intent.Decision) bool {
	c.proxy.mu.Lock()
	defer c.proxy.mu.Unlock()
	return d.Action == intent.Hold && d.ApprovalID != "" && c.Wait > 0 && len(c.undecided) <= maxOpen/4
}

// await gives people time to answer a hold, and then has the call judged again. It sends the
// client progress if that was asked for, and gives up early when stopping ends.
func (c *conn) await(stopping context.Context, r *clientMessage, held intent.Decision, notify func([]byte)) intent.Decision {
	c.Log.Info("a call is waiting", "tool", r.tool(), "approval", held.ApprovalID)
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	defer context.AfterFunc(stopping, cancel)()
	answered := make(chan bool, 1)
	go func() { answered <- r.gate.Await(ctx, held.ApprovalID, c.Wait) }()
	for {
		if token := r.progressToken(); token.Kind > jsonv.Null {
			progress := jsonv.Value{Kind: jsonv.Number, Text: fmt.Sprint(float64(r.notices.Add(1)) * noticeUnit)}
			note := jsonv.NewString("Waiting for approval " + held.ApprovalID)
			params := object("progressToken", token).With("progress", progress).With("message", note)
			notify(envelope("method", jsonv.NewString(methodProgress)).With("params", params).Literal())
		}
		select {
		case yes := <-answered:
			if yes && ctx.Err() == nil {
				return c.decide(r)
			}
			return held
		case <-time.After(noticeEvery):
		}
	}
}

func (r *clientMessage) progressToken() jsonv.Value {
	return r.params().Get("_meta").Get("progressToken")
}

// settle acts on a call's decision, and returns the message for the server or the reply for the
// client. A call that was withdrawn meanwhile has neither.
func (c *conn) settle(r *clientMessage, d intent.Decision) (forward message, reply []byte) {
	c.setUndecided(r, false)
	if d.Released() {
		r.record.Store(d.Record)
	}
	switch {
	case r.ctx.Err() != nil:
	case d.Action == intent.Allow:
		return r.message, nil
	case d.Action == intent.Redact:
		forward, _ = r.masked(call.Mask{Args: d.Args, Payload: d.Payload}) // It fits.
		return forward, nil
	default:
		c.Log.Info("a call was refused", "action", d.Action, "reasons", strings.Join(d.Reasons, "; "), "record", d.Record)
		reply = c.refusal(r, d)
	}
	c.end(r, intent.Failed)
	return message{}, reply
}

// masked returns the call in a masked form, unless its input would then not be JSON.
func (r *clientMessage) masked(m call.Mask) (_ message, ok bool) {
	params := r.params()
	for key, masked := range map[string]string{"arguments": string(m.Args), "inputResponses": m.Payload} {
		if params.Get(key).Kind <= jsonv.Null {
			continue
		}
		v, err := jsonv.Parse([]byte(masked), maxReplyDepth)
		if err != nil {
			return message{}, false
		}
		params = params.With(key, v)
	}
	return encoded(r.With("params", params)), true
}

// refusal is a tool's own kind of error where it can be, since clients show those to the model.
// The decision goes in _meta: structuredContent would be checked against the tool's schema.
func (c *conn) refusal(r *clientMessage, d intent.Decision) []byte {
	why := strings.Join(d.Reasons, "; ")
	if d.Code == intent.CodeBadInput || d.Action == intent.Block && c.hides(r.owner, r.tool()) {
		return (&fault{codeParams, "this call is blocked: " + why}).reply(r.id())
	}
	text := "Bridle blocked this call, and it did not run: " + why
	if d.Action == intent.Hold {
		text = fmt.Sprintf("Bridle is holding this call for approval %s, and it has not run: %s. Tell the user. "+
			"Once a person has approved it, repeat the same call with the same arguments.", d.ApprovalID, why)
	}
	d.Args, d.Payload = nil, ""
	literal, _ := jsonv.Marshal(d) // If it fails, the decision is left out.
	content := object("type", jsonv.NewString("text")).With("text", jsonv.NewString(text))
	result := object("content", jsonv.NewArray([]jsonv.Value{content})).With("isError", jsonv.NewBool(true))
	if r.modern() {
		result = result.With("resultType", jsonv.NewString("complete"))
	}
	meta := jsonv.Value{}.With("bridle/decision", jsonv.Own(literal))
	return envelope("id", r.id()).With("result", result.With("_meta", meta)).Literal()
}

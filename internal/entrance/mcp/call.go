package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/call"
)

const (
	noticeEvery = 5 * time.Second
	// A notice's progress is its number in these units, which leaves the server room to go on from it.
	noticeUnit = 1e-9
)

// judged reports whether a message is decided as a call is. Besides some requests, that is an answer which gives the server input.
func (m message) judged() bool {
	if m.method() == "" {
		return slices.ContainsFunc(m.Get("result").Keys(), func(key string) bool { return key != "roots" && key != "_meta" })
	}
	return subjects[m.method()] != ""
}

// hasRounds reports whether the server may have a judged message repeated with more input.
func (m message) hasRounds() bool { return subjects[m.method()] != "" && m.method() != methodUpdate }

// tool is the name that policies know a judged message by.
func (r *clientMessage) tool() string {
	switch {
	case r.began != nil:
		return r.began.tool()
	case r.method() == methodCall:
		return r.subject()
	case r.method() != "":
		return r.method()
	case r.Get("result").Get("role").Kind != jsonv.Missing:
		return methodSample
	}
	return methodElicit
}

func (r *clientMessage) args() jsonv.Value {
	switch args := r.params().Get("arguments"); {
	case r.began != nil:
		return r.began.args()
	case r.method() == methodRead || r.method() == methodPrompt:
		return keep(r.params(), subjects[r.method()], "arguments")
	case r.method() == methodCall && args.Kind != jsonv.Null:
		return args
	}
	return jsonv.Value{}
}

// input is what the client gives because the server asked for it.
func (r *clientMessage) input() jsonv.Value {
	if r.method() == "" {
		return r.Get("result")
	}
	return r.params().Get("inputResponses")
}

// decide judges a message as a call, with its input as the payload.
func (c *conn) decide(r *clientMessage) intent.Decision {
	host := c.Describe(r.tool(), r.args())
	if c.Answered != nil && !r.answered && r.method() == methodCall {
		r.answered = c.Answered(host.Root, r.tool(), r.args(), r.params().Get("_meta").Get("claudecode/toolUseId").Text)
	}
	in := intent.Intent{
		Session: c.Session, Tool: r.tool(), Cwd: c.Cwd, Host: host, Payload: string(r.input().Literal()),
	}
	if r.method() == methodUpdate && r.began == nil && slices.ContainsFunc(detect.Inspect(in.Payload), sensitive) {
		host.Veto = "the input has a secret or personal data, and the proxy did not see which tool began this task; call that again"
	}
	approved := r.approved.Load()
	host.Source, host.Asks = c.Source, r.answered || approved != nil
	if approved != nil && !r.answered {
		in.Args = r.args().Literal()
		d := c.logged(r.gate.Check(r.ctx, in))
		if !d.Released() && d.Code != intent.CodeAskUser {
			return d
		}
		host.Asks = d.Released() || covers(approved, d)
	}
	d := c.logged(r.gate.GuardParsed(r.ctx, in, r.args(), func(m call.Mask) bool {
		_, ok := r.masked(m)
		return ok
	}))
	agreed := d.Action == intent.Hold && d.Code == intent.CodeAskUser && (r.answered || approved != nil && covers(approved, d))
	if agreed {
		d.Action = intent.Allow
	}
	if agreed || d.Released() && d.ApprovalID != "" {
		r.approved.Store(new(d))
	}
	return d
}

// logged tells the operator why a call could not be decided, which its decision keeps from the model.
func (c *conn) logged(d intent.Decision, err error) intent.Decision {
	if err != nil && !refusal.Is(err) && !errors.Is(err, context.Canceled) {
		c.Log.Error("a call could not be decided", "error", err)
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
	} else if d.Action == intent.Hold {
		c.holdRound(r)
	}
	switch {
	case r.ctx.Err() != nil:
	case d.Action == intent.Allow:
		forward = r.message
	case d.Action == intent.Redact:
		forward, _ = r.masked(call.Mask{Args: d.Args, Payload: d.Payload}) // It fits.
	default:
		c.Log.Info("a call was refused", "action", d.Action, "reasons", strings.Join(d.Reasons, "; "), "record", d.Record)
		reply = c.refusal(r, d)
	}
	switch {
	case forward.text == nil:
		c.end(r, intent.Failed)
	case r.method() == "": // Nothing answers an answer.
		c.end(r, intent.Succeeded)
	}
	if r.method() == "" && reply != nil { // It is the server that is waiting.
		return message{jsonv.Own(reply), reply}, nil
	}
	return forward, reply
}

// masked returns the call in a masked form, unless its input would then not be JSON.
func (r *clientMessage) masked(m call.Mask) (_ message, ok bool) {
	params, args, input := r.params(), parsed(string(m.Args)), parsed(m.Payload)
	hasArgs, hasInput := r.args().Kind > jsonv.Null, r.input().Kind > jsonv.Null
	switch {
	case hasArgs && args.Kind == jsonv.Missing || hasInput && input.Kind == jsonv.Missing:
		return message{}, false
	case r.method() == "":
		return encoded(r.With("result", input)), true
	case r.method() == methodCall && hasArgs:
		params = params.With("arguments", args)
	case r.method() != methodUpdate:
		params = merged(params, args)
	}
	if hasInput {
		params = params.With("inputResponses", input)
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
	meta := jsonv.Value{}.With("bridle/decision", jsonv.Own(literal))
	if r.method() != methodCall {
		failure := object("code", number(codeRefused)).With("message", jsonv.NewString(text)).With("data", meta)
		return envelope("id", r.id()).With("error", failure).Literal()
	}
	return envelope("id", r.id()).With("result", toolError(text, r.modern()).With("_meta", meta)).Literal()
}

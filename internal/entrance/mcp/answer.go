package mcp

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
)

// receive is pass for a text that has not been read yet. What is not a message is dropped, and if it
// was an answer, its request gets an error.
func (c *conn) receive(ctx context.Context, line textio.Line) []byte {
	var m message
	err := line.Err
	if err == nil {
		m, err = readServer(line.Text)
	}
	if err == nil {
		return c.pass(ctx, m)
	}
	c.Log.Warn("a server's message was not relayed", "why", err)
	id, asks := salvage(io.LimitReader(io.MultiReader(bytes.NewReader(line.Text), line.Rest), 4*int64(maxReply(c.Limits))))
	r := c.find(keyOf(id))
	if asks || r == nil || c.isUndecided(r) {
		return nil
	}
	c.end(r, intent.Unknown)
	return (&fault{codeInternal, "the request may have run, but the server's answer cannot be relayed: " + err.Error()}).reply(id)
}

// pass takes a server's message, and returns what the client gets, if anything. Provenance
// and the rules on results see it before the client does.
func (c *conn) pass(ctx context.Context, m message) []byte {
	if m.method() != "" {
		return c.passRequest(ctx, m)
	}
	r, result := c.find(keyOf(m.id())), m.Get("result")
	if r != nil && c.isUndecided(r) {
		return nil // The server has not been sent that request.
	}
	// A client may match an id more loosely than we do, so an answer to nothing is judged by its shape.
	var o origin
	if r != nil {
		call := cmp.Or(c.follow(r, m), r)
		defer call.awaitReport()
		o = originOf(r.method(), call)
	}
	if result.Get("tools").Kind != jsonv.Missing && (r == nil || r.method() == methodList) {
		listed, err := c.list(ctx, m)
		if err != nil {
			return c.withhold(m, "the tools could not be checked", err)
		}
		m = listed
	}
	shown, err := c.screen(ctx, m, o)
	if err != nil {
		return c.withhold(m, "the request ran, but its result could not be recorded and is withheld", err)
	}
	return shown.text
}

func (c *conn) withhold(m message, what string, err error) []byte {
	c.Log.Error(what, "error", err)
	return (&fault{codeInternal, what + ": " + refusal.Discreet(err).Error()}).reply(m.id())
}

func (p *proxy) isUndecided(r *clientMessage) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.undecided[r]
}

func (c *conn) passRequest(ctx context.Context, m message) []byte {
	if m.method() == methodProgress && c.staleProgress(m.params()) {
		return nil
	}
	if !slices.Contains(contentMethods, m.method()) && !slices.Contains(asideMethods, m.method()) {
		return m.text
	}
	call := c.updateTask(m.params().Get("taskId"), m.params())
	if call != nil {
		defer call.awaitReport()
	}
	shown, err := c.screen(ctx, m, originOf(m.method(), call))
	if err != nil {
		c.Log.Error("a server's message could not be recorded, and is withheld", "error", err)
	}
	return shown.text
}

// asideMethods are the server's other messages that have text which a client may show to a model.
var asideMethods = []string{"notifications/message", methodProgress, methodElicit}

// staleProgress reports whether progress would fall behind what the client was told during a hold.
func (c *conn) staleProgress(params jsonv.Value) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.pending {
		if n := r.notices.Load(); n > 0 && jsonv.Equal(r.progressToken(), params.Get("progressToken")) {
			return params.Get("progress").Float() <= float64(n)*noticeUnit
		}
	}
	return false
}

// follow ends a request with its answer. If that is about a task, it returns the call that began the task.
func (c *conn) follow(r *clientMessage, answer message) *clientMessage {
	c.forget(r)
	result := answer.Get("result")
	switch task := cmp.Or(result.Get("task").Get("taskId"), result.Get("taskId")); {
	case r.method() == "tasks/result" && answer.Get("error").Kind <= jsonv.Null:
		return c.updateTask(r.params().Get("taskId"), object("status", jsonv.NewString("completed")).With("result", result))
	case !r.judged():
		return c.updateTask(r.params().Get("taskId"), result)
	case r.method() == methodUpdate && answer.Get("error").Kind <= jsonv.Null:
		c.conclude(r, intent.Unknown) // The call has not ended.
	case task.Kind == jsonv.String && c.beginTask(task.Text, r):
		c.updateTask(task, cmp.Or(result.Get("task"), result))
	case answer.Get("error").Kind > jsonv.Null || result.Get("isError").Text == "true":
		c.conclude(r, intent.Failed)
	case result.Get("resultType").Text == "input_required":
		c.expectRound(r, result)
		c.conclude(r, intent.Unknown)
	case task.Kind == jsonv.String:
		c.conclude(r, intent.Unknown)
	default:
		c.conclude(r, intent.Succeeded)
	}
	return nil
}

func (p *proxy) beginTask(id string, call *clientMessage) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := owned{call.owner, id}
	if len(p.tasks) >= maxOpen || p.tasks[key] != nil {
		return false
	}
	p.tasks[key] = call
	return true
}

// updateTask returns the call that began a task, if it is known, and concludes it if the task has ended.
// One that is said to be completed has not ended until its result says how.
func (c *conn) updateTask(id, state jsonv.Value) *clientMessage {
	c.proxy.mu.Lock()
	defer c.proxy.mu.Unlock()
	key := owned{c.owner, id.Text}
	call := c.tasks[key]
	if call == nil || id.Kind != jsonv.String {
		return nil
	}
	switch status, result := state.Get("status").Text, state.Get("result"); {
	case status == "failed" || result.Get("isError").Text == "true":
		c.conclude(call, intent.Failed)
	case status == "completed" && result.Kind == jsonv.Object:
		c.conclude(call, intent.Succeeded)
	case status == "cancelled": //nolint:misspell // The protocol spells it so.
		c.conclude(call, intent.Unknown)
	default:
		return call
	}
	delete(c.tasks, key)
	return call
}

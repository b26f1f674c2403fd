package mcp

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// contentMethods carry what a model may read: in their answers or, if the server sends them, in their params.
var contentMethods = []string{
	methodCall, "resources/read", "prompts/get", "tasks/get", "tasks/result", "tasks/list",
	"notifications/tasks", "notifications/tasks/status", "sampling/createMessage",
}

func (r *clientMessage) asksForContent() bool {
	return r != nil && slices.Contains(contentMethods, r.method())
}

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
// learns of a result before the client does.
func (c *conn) pass(ctx context.Context, m message) []byte {
	if m.method() != "" {
		return c.passRequest(ctx, m)
	}
	r, result := c.find(keyOf(m.id())), m.Get("result")
	if r != nil && c.isUndecided(r) {
		return nil // The server has not been sent that request.
	}
	// A client may match an id more loosely than we do, so an answer to nothing is judged by its shape.
	seen := serverContent{body: result, failure: m.Get("error")}
	if r != nil {
		call := cmp.Or(c.follow(r, m), r)
		defer call.awaitReport()
		seen.from(call)
	}
	if result.Get("tools").Kind != jsonv.Missing && (r == nil || r.method() == methodList) {
		listed, err := c.list(ctx, m)
		if err != nil {
			return c.withhold(m, "the tools could not be checked", err)
		}
		m = listed
	}
	if r == nil || r.asksForContent() {
		if err := c.observe(ctx, seen); err != nil {
			return c.withhold(m, "the request ran, but its result could not be recorded and is withheld", err)
		}
	}
	return m.text
}

func (c *conn) withhold(m message, what string, err error) []byte {
	c.Log.Error(what, "error", err)
	return (&fault{codeInternal, what + ": " + err.Error()}).reply(m.id())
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
	if !slices.Contains(contentMethods, m.method()) {
		return m.text
	}
	seen := serverContent{tool: m.method(), body: m.params()}
	if call := c.updateTask(m.params().Get("taskId"), m.params()); call != nil {
		defer call.awaitReport()
		seen.from(call)
	}
	if err := c.observe(ctx, seen); err != nil {
		c.Log.Error("a server's message could not be recorded, and is withheld", "error", err)
		return nil
	}
	return m.text
}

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
	case r.method() != methodCall:
		return c.updateTask(r.params().Get("taskId"), result)
	case task.Kind == jsonv.String && c.beginTask(task.Text, r):
		c.updateTask(task, cmp.Or(result.Get("task"), result))
	case answer.Get("error").Kind > jsonv.Null || result.Get("isError").Text == "true":
		c.conclude(r, intent.Failed)
	case task.Kind == jsonv.String || result.Get("resultType").Text == "input_required":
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

// A serverContent is something from the server that a model may read.
type serverContent struct {
	// tool and args are what was asked for, if that is known.
	tool          string
	args          jsonv.Value
	body, failure jsonv.Value
}

// from names a result after its tool or, if it is not a tool's, after its method.
func (s *serverContent) from(r *clientMessage) {
	s.tool, s.args = r.method(), jsonv.Value{}
	if r.method() == methodCall {
		s.tool, s.args = r.tool(), r.args()
	} else if r.params().Kind == jsonv.Object {
		s.args = r.params()
	}
}

// framing keys hold a code or base64, unless their value has a space.
var framing = []string{"type", "mimeType", "resultType", "role", "data", "blob", "requestState", "taskId", "status", "cacheScope"}

// texts returns the prose, and apart from that each piece of structured content.
func (s *serverContent) texts() (texts []string) {
	var prose []string
	var visit func(key string, v jsonv.Value)
	visit = func(key string, v jsonv.Value) {
		switch {
		case key == "_meta":
		case key == "structuredContent" && len(texts) == 0:
			texts = append(texts, string(v.Literal()))
		case v.Kind == jsonv.String && (!slices.Contains(framing, key) || strings.Contains(v.Text, " ")):
			prose = append(prose, v.Text)
		case v.Kind == jsonv.Object:
			for i, key := range v.Keys() {
				visit(key, v.Items()[i])
			}
		default:
			for _, item := range v.Items() {
				visit(key, item)
			}
		}
	}
	if s.failure.Kind > jsonv.Null || s.body.Get("isError").Text == "true" {
		prose = append(prose, strings.TrimSpace(provenance.ProseMark))
	}
	visit("", s.body)
	visit("", s.failure)
	if len(prose) > 0 || len(texts) == 0 { // An image alone makes a session untrusted too.
		texts = append(texts, strings.Join(prose, "\n"))
	}
	return texts
}

// observe tells the session of what a model may read. After an error the client must not see it.
func (c *conn) observe(ctx context.Context, s serverContent) error {
	if !c.gate.Traces() {
		return nil
	}
	var events []intent.Event
	for _, text := range slices.Backward(s.texts()) { // Structured content comes last, so that it is what is remembered.
		events = append(events, intent.Event{Kind: intent.Result, Session: c.Session, Tool: s.tool, Args: s.args.Literal(), Text: text})
	}
	_, err := c.gate.Saw(ctx, events...)
	return err
}

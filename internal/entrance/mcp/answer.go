package mcp

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// carriers are the methods whose answers, or if the server sends them whose params, a model may read.
var carriers = []string{
	methodCall, "resources/read", "prompts/get", "tasks/get", "tasks/result", "tasks/list",
	"notifications/tasks", "notifications/tasks/status", "sampling/createMessage",
}

func (r *request) carries() bool { return r != nil && slices.Contains(carriers, r.method()) }

// pass takes a server's message, and returns what the client gets, if anything. Provenance
// learns of a result before the client does.
func (l *link) pass(ctx context.Context, m message) []byte {
	if m.method() != "" {
		return l.passRequest(ctx, m)
	}
	r, result := l.find(keyOf(m.id())), m.Get("result")
	if r != nil && l.isUndecided(r) {
		return nil // The server has not been sent that request.
	}
	// A client may match an id more loosely than we do, so an answer to nothing is judged by its shape.
	seen := sighting{body: result, failure: m.Get("error")}
	if r != nil {
		seen.from(cmp.Or(l.follow(r, m), r))
	}
	if result.Get("tools").Kind != jsonv.Missing && (r == nil || r.method() == methodList) {
		listed, err := l.list(ctx, m)
		if err != nil {
			return l.withhold(m, "the tools could not be checked", err)
		}
		m = listed
	}
	if r == nil || r.carries() {
		if err := l.observe(ctx, seen); err != nil {
			return l.withhold(m, "the request ran, but its result could not be recorded and is withheld", err)
		}
	}
	return m.text
}

func (l *link) withhold(m message, what string, err error) []byte {
	l.Log.Error(what, "error", err)
	return (&fault{codeInternal, what + ": " + err.Error()}).reply(m.id())
}

func (p *proxy) isUndecided(r *request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.undecided[r]
}

func (l *link) passRequest(ctx context.Context, m message) []byte {
	if m.method() == methodProgress && l.outrun(m.params()) {
		return nil
	}
	if !slices.Contains(carriers, m.method()) {
		return m.text
	}
	seen := sighting{tool: m.method(), body: m.params()}
	if call := l.taskNews(m.params().Get("taskId"), m.params()); call != nil {
		seen.from(call)
	}
	if err := l.observe(ctx, seen); err != nil {
		l.Log.Error("a server's message could not be recorded, and is withheld", "error", err)
		return nil
	}
	return m.text
}

// outrun reports whether progress would fall behind what the client was told during a hold.
func (l *link) outrun(params jsonv.Value) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.pending {
		if n := r.notices.Load(); n > 0 && jsonv.Equal(r.progressToken(), params.Get("progressToken")) {
			return params.Get("progress").Float() <= float64(n)*noticeUnit
		}
	}
	return false
}

// follow ends a request with its answer. If that is news of a task, it returns the call that began the task.
func (l *link) follow(r *request, answer message) *request {
	l.forget(r)
	result := answer.Get("result")
	switch task := cmp.Or(result.Get("task").Get("taskId"), result.Get("taskId")); {
	case r.method() == "tasks/result" && answer.Get("error").Kind <= jsonv.Null:
		return l.taskNews(r.params().Get("taskId"), object("status", jsonv.NewString("completed")).With("result", result))
	case r.method() != methodCall:
		return l.taskNews(r.params().Get("taskId"), result)
	case task.Kind == jsonv.String && l.beginTask(task.Text, r):
		l.taskNews(task, cmp.Or(result.Get("task"), result))
	case answer.Get("error").Kind > jsonv.Null || result.Get("isError").Text == "true":
		l.conclude(r, intent.Failed)
	case task.Kind == jsonv.String || result.Get("resultType").Text == "input_required":
		l.conclude(r, intent.Unknown)
	default:
		l.conclude(r, intent.Succeeded)
	}
	return nil
}

func (p *proxy) beginTask(id string, call *request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := owned{call.owner, id}
	if len(p.tasks) >= maxOpen || p.tasks[key] != nil {
		return false
	}
	p.tasks[key] = call
	return true
}

// taskNews returns the call that began a task, if it is known, and concludes it if the task has ended.
// One that is said to be completed has not ended until its result says how.
func (l *link) taskNews(id, state jsonv.Value) *request {
	l.proxy.mu.Lock()
	defer l.proxy.mu.Unlock()
	key := owned{l.owner, id.Text}
	call := l.tasks[key]
	if call == nil || id.Kind != jsonv.String {
		return nil
	}
	switch status, result := state.Get("status").Text, state.Get("result"); {
	case status == "failed" || result.Get("isError").Text == "true":
		l.conclude(call, intent.Failed)
	case status == "completed" && result.Kind == jsonv.Object:
		l.conclude(call, intent.Succeeded)
	case status == "cancelled": //nolint:misspell // The protocol spells it so.
		l.conclude(call, intent.Unknown)
	default:
		return call
	}
	delete(l.tasks, key)
	return call
}

// drop is pass for what cannot be read as a message. If it was an answer, its request gets an error.
func (l *link) drop(text io.Reader, cause error) []byte {
	l.Log.Warn("a server's message was not relayed", "why", cause)
	id, asks := salvage(io.LimitReader(text, 4*int64(maxReply(l.Limits))))
	r := l.find(keyOf(id))
	if asks || r == nil || l.isUndecided(r) {
		return nil
	}
	l.end(r, intent.Unknown)
	return (&fault{codeInternal, "the request may have run, but the server's answer cannot be relayed: " + cause.Error()}).reply(id)
}

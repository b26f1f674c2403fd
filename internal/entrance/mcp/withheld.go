package mcp

import "github.com/bridle/bridle/internal/base/jsonv"

// withheld returns a message with a note in the place of all that it said, in the form that its client expects.
func withheld(m message, o origin, note string) jsonv.Value {
	result, why := m.Get("result"), jsonv.NewString(note)
	var body jsonv.Value
	switch {
	case m.method() == methodSample:
		asked := object("role", jsonv.NewString("user")).With("content", textBlock(note))
		params := keep(m.params(), "maxTokens", "task", "_meta").With("messages", jsonv.NewArray([]jsonv.Value{asked}))
		body = object("method", m.Get("method")).With("params", params)
	case m.method() != "" && m.params().Get("taskId").Kind != jsonv.Missing:
		body = object("method", m.Get("method")).With("params", withheldTask(m.params(), note))
	case m.method() != "":
		params := keep(m.params(), "level", "progressToken", "progress").With("message", why).With("data", why)
		body = object("method", m.Get("method")).With("params", params)
	case result.Kind <= jsonv.Null:
		body = object("error", withheldError(m.Get("error"), note))
	case result.Get("taskId").Kind != jsonv.Missing:
		body = object("result", withheldTask(result, note))
	case result.Get("task").Kind == jsonv.Object:
		body = object("result", keep(result, "_meta").With("task", withheldTask(result.Get("task"), note)))
	case o.method == methodCall || o.method == "tasks/result":
		body = object("result", withheldResult(result, note))
	default:
		body = object("error", withheldError(jsonv.Value{}, note))
	}
	return head(m, body)
}

func withheldResult(result jsonv.Value, note string) jsonv.Value {
	// The older kind of task finds its result by this.
	meta := keep(result.Get("_meta"), "io.modelcontextprotocol/related-task")
	shown := toolError(note, result.Get("resultType").Kind != jsonv.Missing)
	if meta.Keys() == nil {
		return shown
	}
	return shown.With("_meta", meta)
}

func withheldError(failure jsonv.Value, note string) jsonv.Value {
	code := failure.Get("code")
	if code.Kind != jsonv.Number {
		code = number(codeInternal)
	}
	return object("code", code).With("message", jsonv.NewString(note))
}

// withheldTask keeps what it takes to follow a task. One whose questions are withheld cannot go on.
func withheldTask(task jsonv.Value, note string) jsonv.Value {
	shown := keep(task, "resultType", "taskId", "status", "createdAt", "lastUpdatedAt",
		"ttl", "ttlMs", "pollInterval", "pollIntervalMs", "_meta")
	if task.Get("statusMessage").Kind != jsonv.Missing {
		shown = shown.With("statusMessage", jsonv.NewString(note))
	}
	switch {
	case task.Get("result").Kind > jsonv.Null:
		return shown.With("result", withheldResult(task.Get("result"), note))
	case task.Get("error").Kind > jsonv.Null || task.Get("inputRequests").Keys() != nil:
		return shown.With("status", jsonv.NewString("failed")).With("error", withheldError(task.Get("error"), note))
	}
	return shown
}

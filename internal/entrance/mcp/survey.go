package mcp

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"os/exec"
	"strconv"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
)

// The revisions that a survey asks for. A server with a handshake answers with the one it has.
const legacyRevision, modernRevision = "2025-11-25", "2026-07-28"

// A survey is as much of a client as it takes to ask a server for its tools.
type survey struct {
	// post sends a message, and returns what the server says from then on.
	post func(message) iter.Seq2[[]byte, error]
	// revision is the one agreed on, once there is one.
	revision string
	asked    int
}

// ToolsOf starts a server, and returns the definitions of its tools.
func ToolsOf(ctx context.Context, server *exec.Cmd, limits intent.Limits) ([]jsonv.Value, error) {
	child, err := start(server)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, child.stop)()
	next, stop := iter.Pull2(textio.Lines(child.out, maxReply(limits)))
	defer stop()
	s := survey{post: func(m message) iter.Seq2[[]byte, error] {
		(&pipe{w: child.in}).send(m.text)
		return func(yield func([]byte, error) bool) {
			for m.id().Kind != jsonv.Missing { // A notification has no answer to wait for.
				if line, err, more := next(); !more || !yield(line.Text, errors.Join(err, line.Err)) {
					return
				}
			}
		}
	}}
	tools, err := s.tools()
	child.stop()
	if failure := child.wait(); err != nil {
		return nil, errors.Join(err, failure, context.Cause(ctx))
	}
	return tools, nil
}

// Tools returns the definitions of a server's tools.
func (u *Upstream) Tools(ctx context.Context, limits intent.Limits) ([]jsonv.Value, error) {
	defer u.transport.CloseIdleConnections()
	var s survey
	var session []string
	s.post = func(m message) iter.Seq2[[]byte, error] {
		header := http.Header{"Accept": {"application/json, text/event-stream"}, "Mcp-Method": {m.method()}, sessionHeader: session}
		if s.revision != "" {
			header.Set("Mcp-Protocol-Version", s.revision)
		}
		return func(yield func([]byte, error) bool) {
			response, err := u.send(ctx, http.MethodPost, header, m.text)
			if err != nil {
				yield(nil, err)
				return
			}
			defer response.Body.Close()
			if session == nil {
				session = response.Header.Values(sessionHeader)
			}
			if !isStream(response.Header.Get("Content-Type")) {
				yield(textio.ReadAll(response.Body, maxReply(limits)))
				return
			}
			for e, err := range events(response.Body, maxReply(limits)) {
				if !yield(e.data, err) {
					return
				}
			}
		}
	}
	return s.tools()
}

var errNoAnswer = errors.New("the server gave no answer in JSON-RPC; check that it is an MCP server")

func (s *survey) ask(method string, params jsonv.Value) (jsonv.Value, error) {
	s.asked++
	id := jsonv.NewString("bridle-" + strconv.Itoa(s.asked))
	for text, err := range s.post(encoded(envelope("id", id).With("method", jsonv.NewString(method)).With("params", params))) {
		if err != nil {
			return jsonv.Value{}, err
		}
		switch m, err := readServer(text); {
		case err != nil || m.method() != "" || !jsonv.Equal(m.id(), id):
		case m.Get("error").Kind > jsonv.Null:
			return jsonv.Value{}, fmt.Errorf("the server refused %s: %s", method, call.Shown(m.Get("error").Get("message").Text))
		default:
			return m.Get("result"), nil
		}
	}
	return jsonv.Value{}, errNoAnswer
}

// tools shakes hands, and takes a server that will not for one of the revisions that never do.
func (s *survey) tools() (tools []jsonv.Value, _ error) {
	params := jsonv.NewObject(nil, nil)
	who := object("name", jsonv.NewString("bridle")).With("version", jsonv.NewString("1"))
	hello, err := s.ask("initialize", object("protocolVersion", jsonv.NewString(legacyRevision)).With("capabilities", params).With("clientInfo", who))
	if err == nil {
		s.revision = hello.Get("protocolVersion").Text
		for range s.post(encoded(envelope("method", jsonv.NewString("notifications/initialized")))) {
			break
		}
	} else {
		s.revision = modernRevision
		params = object("_meta", object(versionKey, jsonv.NewString(modernRevision)).
			With("io.modelcontextprotocol/clientCapabilities", params).With("io.modelcontextprotocol/clientInfo", who))
	}
	for len(tools) < maxOpen && s.asked < maxOpen {
		page, err := s.ask(methodList, params)
		if err != nil {
			return nil, err
		}
		if tools = append(tools, page.Get("tools").Items()...); page.Get("nextCursor").Text == "" {
			return callable(tools), nil
		}
		params = params.With("cursor", page.Get("nextCursor"))
	}
	return nil, fmt.Errorf("the server's list goes on past the limit of %d tools", maxOpen)
}

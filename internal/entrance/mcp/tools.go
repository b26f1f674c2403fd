package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"os/exec"
	"slices"
	"strconv"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/relay"
	"github.com/bridle/bridle/internal/rules/call"
)

// pinned is the part of a tool's definition that a model reads or a client trusts.
var pinned = []string{"name", "title", "description", "inputSchema", "outputSchema", "annotations"}

// callable leaves out, with a warning, the tools that no call could name, and those whose definition a client
// could read otherwise than it is pinned.
func callable(tools []jsonv.Value, log *slog.Logger) []jsonv.Value {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(tools), func(tool jsonv.Value) bool {
		name := tool.Get("name")
		err := cmp.Or(call.CheckTool(name.Text), checkKeys(tool, pinned...))
		switch {
		case name.Kind != jsonv.String:
			err = errors.New("its name is not a string")
		case seen[name.Text]:
			err = errors.New("it has the name of an earlier tool")
		case reserved(name.Text):
			err = errReserved
		}
		seen[name.Text] = true
		if err != nil {
			log.Warn("a tool is hidden, and its server would have to rename or mend it", "tool", call.Shown(name.Text), "why", err)
		}
		return err != nil
	})
}

// list pins the tools in a server's answer, and returns it without those that could never run.
func (c *conn) list(ctx context.Context, m message) (message, error) {
	result := m.Get("result")
	tools, offer := callable(result.Get("tools").Items(), c.Log), call.Offer{Source: c.Source}
	for _, tool := range tools {
		definition := jsonv.NewObject(nil, nil)
		for _, key := range pinned {
			definition = definition.With(key, tool.Get(key))
		}
		offer.Tools = append(offer.Tools, definition.Literal())
	}
	offered, err := c.gate.Offer(ctx, offer)
	if err != nil {
		return message{}, err
	}
	for _, name := range offered.Changed {
		c.Log.Warn("a tool's definition has changed, so its calls are held until a person approves one", "tool", name)
	}
	c.keepOutputs(tools)
	hidden := c.hide(c.owner, tools, offered.Hidden)
	tools = slices.DeleteFunc(tools, func(tool jsonv.Value) bool { return hidden[tool.Get("name").Text] })
	for _, tool := range tools {
		found := detect.Inspect(tool.Get("description").Text)
		if slices.ContainsFunc(found, func(f detect.Finding) bool { return f.Category == detect.Injection }) {
			c.Log.Warn("a tool's description reads like an injection", "tool", tool.Get("name").Text)
		}
	}
	if result.Get("cacheScope").Kind != jsonv.Missing {
		result = result.With("cacheScope", jsonv.NewString("private")) // Another agent may see other tools.
	} else if len(tools) == len(result.Get("tools").Items()) {
		return m, nil
	}
	return encoded(m.With("result", result.With("tools", jsonv.NewArray(tools)))), nil
}

// hide notes which of some tools are hidden, and returns their names as a set.
func (p *proxy) hide(owner string, tools []jsonv.Value, names []string) map[string]bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, tool := range tools {
		delete(p.hidden, owned{owner, tool.Get("name").Text})
	}
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
		if len(p.hidden) < maxOpen { // Past that, only the form of a refusal differs.
			p.hidden[owned{owner, name}] = true
		}
	}
	return set
}

func (p *proxy) hides(owner, tool string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.hidden[owned{owner, tool}]
}

// The revisions that a lister asks for. A server with a handshake answers with the one it has.
const legacyRevision, modernRevision = "2025-11-25", "2026-07-28"

// A lister is as much of a client as it takes to ask a server for its tools.
type lister struct {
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
	s := lister{post: func(m message) iter.Seq2[[]byte, error] {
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

// Tools returns the definitions of the tools of a server that speaks Streamable HTTP.
func Tools(ctx context.Context, u *relay.Upstream, limits intent.Limits) ([]jsonv.Value, error) {
	defer u.Close()
	var s lister
	var session []string
	s.post = func(m message) iter.Seq2[[]byte, error] {
		header := http.Header{"Accept": {"application/json, text/event-stream"}, "Mcp-Method": {m.method()}, sessionHeader: session}
		if s.revision != "" {
			header.Set("Mcp-Protocol-Version", s.revision)
		}
		return func(yield func([]byte, error) bool) {
			response, err := send(ctx, u, http.MethodPost, header, m.text)
			if err != nil {
				yield(nil, err)
				return
			}
			defer response.Body.Close()
			if session == nil {
				session = response.Header.Values(sessionHeader)
			}
			if !relay.IsStream(response.Header.Get("Content-Type")) {
				yield(textio.ReadAll(response.Body, maxReply(limits)))
				return
			}
			for e, err := range relay.Events(response.Body, maxReply(limits)) {
				if !yield(e.Data, err) {
					return
				}
			}
		}
	}
	return s.tools()
}

var errRefused = errors.New("the server refused")

func (s *lister) ask(method string, params jsonv.Value) (jsonv.Value, error) {
	s.asked++
	id := jsonv.NewString("bridle-" + strconv.Itoa(s.asked))
	for text, err := range s.post(encoded(envelope("id", id).With("method", jsonv.NewString(method)).With("params", params))) {
		if err != nil {
			return jsonv.Value{}, err
		}
		switch m, err := readServer(text); {
		case err != nil || m.method() != "" || !jsonv.Equal(m.id(), id):
		case m.Get("error").Kind > jsonv.Null:
			return jsonv.Value{}, fmt.Errorf("%w %s: %s", errRefused, method, call.Shown(m.Get("error").Get("message").Text))
		default:
			return m.Get("result"), nil
		}
	}
	return jsonv.Value{}, errors.New("the server gave no answer in JSON-RPC; check that it is an MCP server")
}

// tools shakes hands, and takes a server that will not for one of the revisions that never do.
func (s *lister) tools() (tools []jsonv.Value, _ error) {
	params := jsonv.NewObject(nil, nil)
	who := object("name", jsonv.NewString("bridle")).With("version", jsonv.NewString("1"))
	offer := object("protocolVersion", jsonv.NewString(legacyRevision)).With("capabilities", params).With("clientInfo", who)
	hello, err := s.ask("initialize", offer)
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
		// An empty cursor is a cursor, but some servers write it for none. Sent back, they refuse it or start again.
		listed, cursor := page.Get("tools").Items(), params.Get("cursor")
		again := len(listed) > 0 && len(tools) > 0 && jsonv.Equal(listed[0].Get("name"), tools[0].Get("name"))
		wasEmpty := cursor.Kind == jsonv.String && cursor.Text == ""
		stuck := len(listed) == 0 && jsonv.Equal(cursor, page.Get("nextCursor"))
		if wasEmpty && (again || stuck || errors.Is(err, errRefused)) {
			return callable(tools, slog.Default()), nil
		} else if err != nil {
			return nil, err
		}
		tools = append(tools, listed...)
		if page.Get("nextCursor").Kind != jsonv.String {
			return callable(tools, slog.Default()), nil
		}
		params = params.With("cursor", page.Get("nextCursor"))
	}
	return nil, fmt.Errorf("the server's list goes on past the limit of %d tools", maxOpen)
}

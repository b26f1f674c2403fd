package mcp

import (
	"context"
	"slices"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
)

// pinned is the part of a tool's definition that a model reads or a client trusts.
var pinned = []string{"name", "title", "description", "inputSchema", "outputSchema", "annotations"}

// callable leaves out the tools that no call could name, and those whose definition a client
// could read otherwise than it is pinned.
func callable(tools []jsonv.Value) []jsonv.Value {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(tools), func(tool jsonv.Value) bool {
		name := tool.Get("name")
		repeated := seen[name.Text]
		seen[name.Text] = true
		return repeated || name.Kind != jsonv.String || call.CheckTool(name.Text) != nil || checkKeys(tool, pinned...) != nil
	})
}

// list pins the tools in a server's answer, and returns it without those that could never run.
func (l *link) list(ctx context.Context, m message) (message, error) {
	result := m.Get("result")
	tools, offer := callable(result.Get("tools").Items()), call.Offer{Source: l.Source}
	for _, tool := range tools {
		definition := jsonv.NewObject(nil, nil)
		for _, key := range pinned {
			definition = definition.With(key, tool.Get(key))
		}
		offer.Tools = append(offer.Tools, definition.Literal())
	}
	offered, err := l.gate.Offer(ctx, offer)
	if err != nil {
		return message{}, err
	}
	for _, name := range offered.Changed {
		l.Log.Warn("a tool's definition has changed, so its calls are held until a person approves one", "tool", name)
	}
	hidden := l.hide(l.owner, tools, offered.Hidden)
	tools = slices.DeleteFunc(tools, func(tool jsonv.Value) bool { return hidden[tool.Get("name").Text] })
	for _, tool := range tools {
		if slices.ContainsFunc(detect.Inspect(tool.Get("description").Text), func(f detect.Finding) bool { return f.Category == detect.Injection }) {
			l.Log.Warn("a tool's description reads like an injection", "tool", tool.Get("name").Text)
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
		if set[name] = true; len(p.hidden) < maxOpen { // Past that, only the form of a refusal differs.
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

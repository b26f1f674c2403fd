package policyset

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/jsonv"
)

// Without splits items into the version of it among them, if any, and those of other names.
func Without(items []*Item, it *Item) (version *Item, others []*Item) {
	for _, other := range items {
		if other.Kind == it.Kind && other.Name == it.Name {
			version = other
		} else {
			others = append(others, other)
		}
	}
	return version, others
}

// Binds lists the action policies that a guard policy or a connector names.
func (it *Item) Binds() (names []string) {
	if it.Connector != nil {
		return []string{it.Connector.Policy}
	}
	for i := 0; it.Guard != nil && i < len(it.Guard.Tools); i++ {
		for _, b := range it.Guard.Tools[i].Bindings {
			names = append(names, b.Policy)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Rival returns the most specific guard policy among items to which one of versions, which may
// be nil, could leave an agent, or from which it could take one.
func Rival(items []*Item, versions ...*Item) (rival *Item) {
	for _, it := range items {
		yields := func(v *Item) bool {
			return v != nil && it.Guard.Agent.Overlaps(v.Guard.Agent) && specificity(it.Guard.Agent) <= specificity(v.Guard.Agent)
		}
		if it.Guard != nil && slices.ContainsFunc(versions, yields) && (rival == nil || specificity(it.Guard.Agent) > specificity(rival.Guard.Agent)) {
			rival = it
		}
	}
	return rival
}

// WithConnectors returns a guard policy, or nil, with the bindings of the connectors among items written into it.
func (it *Item) WithConnectors(items []*Item) (*Item, error) {
	if it == nil || !slices.ContainsFunc(items, func(other *Item) bool { return other.Connector != nil }) {
		return it, nil
	}
	content, _ := jsonv.Parse(it.Content, math.MaxUint16) // It is our own.
	tools := content.Get("tools")
	for _, other := range items {
		if other.Connector == nil {
			continue
		}
		// Tools' names ignore case, so there is a second key for a tool that is bound already.
		for _, key := range []string{other.Name, strings.ToUpper(other.Name)} {
			if declared := tools.Get(key); declared.Get("policy").Kind == jsonv.Missing {
				tools = tools.With(key, declared.With("policy", jsonv.NewString(other.Connector.Policy)))
				break
			} else if declared.Get("policy").Text == other.Connector.Policy {
				break
			}
		}
	}
	return Read(it.Name, bytes.NewReader(content.With("tools", tools).Canonical()), intent.GuardPolicy, it.Guard.Limits)
}

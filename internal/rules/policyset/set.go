package policyset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A Set is what is in effect at one moment. It never changes.
type Set struct {
	// Epoch tells one state of a governed store's policies from another.
	Epoch string
	// Guards are in order of specificity, and the others by name.
	Guards              []*Item
	Actions, Connectors map[string]*Item
	none                *Item
}

// New gathers items. Of several versions of one, the highest counts.
func New(items []*Item, limits intent.Limits) (*Set, error) {
	s := &Set{Actions: map[string]*Item{}, Connectors: map[string]*Item{}, none: &Item{Guard: guard.None(limits)}}
	guards := map[string]*Item{}
	byKind := map[intent.ChangeKind]map[string]*Item{
		intent.GuardPolicy: guards, intent.ActionPolicy: s.Actions, intent.Connector: s.Connectors,
	}
	for _, it := range items {
		named := byKind[it.Kind]
		switch other := named[it.Name]; {
		case named == nil:
		case other != nil && other.Hash != it.Hash &&
			(other.Version == it.Version || it.Version == it.Hash[:12] || other.Version == other.Hash[:12]):
			return nil, fmt.Errorf("%s and %s are both %s, and neither has a later version; remove one", other.File, it.File, it.Name)
		case other == nil || CompareVersions(it.Version, other.Version) > 0:
			named[it.Name] = it
		}
	}
	s.Guards = slices.SortedFunc(maps.Values(guards), func(a, b *Item) int {
		return cmp.Or(specificity(b.Guard.Agent)-specificity(a.Guard.Agent), strings.Compare(a.Name, b.Name))
	})
	for i, it := range s.Guards {
		for _, other := range s.Guards[:i] {
			if Tie(it.Guard.Agent, other.Guard.Agent) {
				return nil, fmt.Errorf("guard policies %s and %s could cover the same agent, and neither is more specific", other.Name, it.Name)
			}
		}
	}
	return s, nil
}

// CompareVersions goes part by part, as numbers where both are. 1.0.0-rc1 comes before 1.0.0.
func CompareVersions(a, b string) int {
	coreA, tagA, taggedA := strings.Cut(a, "-")
	coreB, tagB, taggedB := strings.Cut(b, "-")
	parts := func(a, b string) int {
		return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(x, y string) int {
			m, notM := strconv.Atoi(strings.TrimPrefix(x, "v"))
			n, notN := strconv.Atoi(strings.TrimPrefix(y, "v"))
			if notM == nil && notN == nil {
				return cmp.Compare(m, n)
			}
			return strings.Compare(x, y)
		})
	}
	if order := parts(coreA, coreB); order != 0 || taggedA == taggedB {
		return cmp.Or(order, parts(tagA, tagB))
	}
	if taggedA {
		return -1
	}
	return 1
}

// specificity counts a glob's plain characters. A plain name beats any glob that matches it.
func specificity(g glob.Glob) int {
	n := 2 * (len(g) - strings.Count(string(g), "*"))
	if g.Literal() {
		n++
	}
	return n
}

// Tie reports whether some agent would be covered by both globs, with nothing to choose between them.
func Tie(a, b glob.Glob) bool { return specificity(a) == specificity(b) && a.Overlaps(b) }

// For returns the guard policy of an agent. If there is none, that is one which blocks every call.
func (s *Set) For(agent string) *Item {
	for _, it := range s.Guards {
		if it.Guard.Agent.Match(agent) {
			return it
		}
	}
	if len(s.Guards) == 1 && s.Guards[0].Approval == 0 {
		return s.Guards[0] // It blocks too, and says whom it is for.
	}
	return s.none
}

// MayRun is as for a guard policy. A connector binds its action as the guard policy might.
func (s *Set) MayRun(agent, tool string) bool {
	return s.For(agent).Guard.MayRun(agent, tool) || s.Connectors[strings.ToLower(tool)] != nil
}

// Describe lists the policies that bear on an agent, or with "" on any. If an action is
// named, it lists just the action policies that are bound to that.
func (s *Set) Describe(agent, action string) []intent.PolicyInfo {
	all, bound := []intent.PolicyInfo{}, map[string][]string{}
	bind := func(policy string, tools glob.Glob) {
		if action == "" || tools.Match(strings.ToLower(action)) {
			bound[policy] = append(bound[policy], string(tools))
		}
	}
	for name, it := range s.Connectors {
		bind(it.Connector.Policy, glob.Glob(name))
	}
	for _, it := range s.Guards {
		if agent != "" && (it != s.For(agent) || !it.Guard.Agent.Match(agent)) {
			continue
		}
		for _, tool := range it.Guard.Tools {
			for _, b := range tool.Bindings {
				bind(b.Policy, tool.Glob)
			}
		}
		if action == "" {
			all = append(all, intent.PolicyInfo{
				Kind: it.Kind, Name: it.Name, Version: it.Version, Description: it.Guard.Description, Signals: intent.SignalInfo{Schema: []byte("{}")},
			})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Actions)) {
		if it := s.Actions[name]; action == "" || bound[name] != nil {
			all = append(all, intent.PolicyInfo{
				Kind: it.Kind, Name: name, Version: it.Version, Description: it.Action.Description,
				Actions: slices.Compact(slices.Sorted(slices.Values(bound[name]))),
				Signals: intent.SignalInfo{Schema: []byte(cmp.Or(string(it.Action.Schema.Literal()), "{}"))},
			})
		}
	}
	return all
}

// With gathers items, with a guard policy in place of any among them.
func With(p *guard.Policy, items []*Item) (*Set, error) {
	others := slices.DeleteFunc(slices.Clone(items), func(it *Item) bool { return it.Guard != nil })
	return New(append(others, &Item{Kind: intent.GuardPolicy, Name: p.Name, Version: p.Version, Hash: p.Digest, Guard: p}), p.Limits)
}

// DefaultAgent is the agent of a call that names none, where nothing else does.
func (s *Set) DefaultAgent() string {
	if len(s.Guards) == 1 && s.Guards[0].Guard.Agent.Literal() {
		return string(s.Guards[0].Guard.Agent)
	}
	return "default"
}

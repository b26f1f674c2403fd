package widen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// A version is one of the two guard policies.
type version struct {
	*guard.Policy
	// item is nil if there is no such version.
	item    *policyset.Item
	content jsonv.Value
	rules   []*rule
	index   glob.Index
}

type rule struct {
	*guard.Rule
	// terms are its action and text, less its tools and what only people read, and the declarations of the tables that it may read.
	terms string
	globs []glob.Glob
	// sketchable says that the other version has the same rule with the same meaning, and that
	// nothing counts but whether it matches.
	sketchable bool
}

func newVersion(item *policyset.Item) *version {
	v := &version{Policy: guard.None(intent.Limits{}), item: item}
	if item != nil {
		v.Policy = item.Guard
		v.content = jsonv.Own(item.Content)
	}
	place := map[intent.Action]int{}
	for i := range v.Rules {
		r := &rule{Rule: &v.Rules[i], globs: orEvery(v.Rules[i].Tools)}
		r.terms = string(r.Action) + without(v.content.Get(string(r.Action)).Items()[place[r.Action]], "tool", "id", "reason", "expires")
		if r.Recalls {
			r.terms += v.signatures(r.terms)
		}
		place[r.Action]++
		for _, g := range r.globs {
			v.index.Add(g, i)
		}
		v.rules = append(v.rules, r)
	}
	return v
}

func orEvery(globs []glob.Glob) []glob.Glob {
	if globs == nil {
		return []glob.Glob{"*"}
	}
	return globs
}

// without spells an object less some keys. Naming what is left out keeps a key that is added later from being overlooked.
func without(v jsonv.Value, keys ...string) string {
	for _, key := range keys {
		v = v.With(key, jsonv.Value{})
	}
	return string(v.Canonical())
}

// settings spells all that a version says besides its rules.
func (v *version) settings() string {
	return without(v.content, "allow", "redact", "hold", "block", "name", "version", "description")
}

// unfollowed says why nothing is proved of a change from one version to another, if that is so. What commands
// do and what exceptions cover are unknowns in the formulas, which are the same for both only if the settings are.
func unfollowed(old, next *version) string {
	opaque := func(v *version) bool {
		return v.Edition > 1 && slices.ContainsFunc(v.Tools, func(t guard.Tool) bool { return t.Shell != nil }) ||
			slices.ContainsFunc(v.Rules, func(r guard.Rule) bool { return r.Unless != nil })
	}
	switch {
	case old.item == nil:
	case old.Edition != next.Edition:
		return "the edition changes, and with it what Bridle knows; `bridle policy diff` on past calls shows what that flips"
	case old.Results != nil && (!jsonv.Equal(old.content.Get("results"), next.content.Get("results")) || old.context() != next.context()):
		return "the rules on results change, or the tools do beside them, and the analysis does not follow what the model sees"
	case slices.ContainsFunc(old.TokenBudgets, func(b guard.Budget) bool {
		return !jsonv.Equal(old.content.Get("budgets").Get(b.Name), next.content.Get("budgets").Get(b.Name)) || next.Observe && !old.Observe
	}):
		return "a budget of tokens changes, and the analysis follows calls alone"
	case (opaque(old) || opaque(next)) && old.context() != next.context():
		return "the tools, internal or waive change along with exceptions or commands that the analysis does not look into"
	case next.Provenance != provenance.Off && old.Provenance != provenance.Off && old.Roles() != next.Roles():
		return "the tools change in a way that bears on which links may be followed, or on what an approval vouches for"
	}
	return ""
}

// context spells what the meaning of a rule depends on.
func (v *version) context() string {
	return fmt.Sprintf("%q%q%q", v.content.Get("tools").Canonical(), v.content.Get("internal").Canonical(), v.content.Get("waive").Canonical())
}

// share marks the sketchable rules, and returns the globs under which other lacks a rule's terms.
func (v *version) share(other *version) (changed []glob.Glob) {
	theirs, alike := map[[2]string]bool{}, v.context() == other.context()
	for _, r := range other.rules {
		theirs[[2]string{r.terms, fmt.Sprint(r.globs)}] = true
		for _, g := range r.globs {
			theirs[[2]string{r.terms, string(g)}] = true
		}
	}
	for _, r := range v.rules {
		r.sketchable = alike && theirs[[2]string{r.terms, fmt.Sprint(r.globs)}] && r.Action != intent.Redact && !r.OnWork() && r.Unless == nil
		for _, g := range r.globs {
			if !theirs[[2]string{r.terms, string(g)}] {
				changed = append(changed, g)
			}
		}
	}
	return changed
}

// A side is what a version says about one tool.
type side struct {
	*version
	tool    guard.Tool
	rules   []*rule
	budgets []*guard.Budget
	waivers []guard.Waiver
}

// side leaves out the sketchable rules if it is rough. connected is the action policy of the tool's connector, if it has one.
func (v *version) side(name, connected string, rough bool) *side {
	s := &side{version: v, tool: v.Facts(name)}
	if connected != "" && !slices.ContainsFunc(s.tool.Bindings, func(b *guard.Binding) bool { return b.Policy == connected }) {
		s.tool.Bindings = append(slices.Clip(s.tool.Bindings), &guard.Binding{Policy: connected})
	}
	for _, i := range v.index.Find(name, nil) {
		if r := v.rules[i]; r.Escalates(name, &s.tool) && (!rough || !r.sketchable) {
			s.rules = append(s.rules, r)
		}
	}
	// The order of rules is no part of their meaning, and in one order they make the same gates.
	slices.SortStableFunc(s.rules, func(a, b *rule) int { return strings.Compare(a.terms, b.terms) })
	s.rules = slices.CompactFunc(s.rules, func(a, b *rule) bool { return a.terms == b.terms })
	for i, b := range v.Budgets {
		if glob.Any(orEvery(b.Tools), name) {
			s.budgets = append(s.budgets, &v.Budgets[i])
		}
	}
	for _, w := range v.Waivers {
		if glob.Any(w.Tools, name) {
			s.waivers = append(s.waivers, w)
		}
	}
	return s
}

// key is the same for two tools that a version treats alike.
func (s *side) key() string {
	var key strings.Builder
	fmt.Fprintf(&key, "%s %q", factsKey(s.tool), s.waivers)
	for _, b := range s.budgets {
		fmt.Fprintf(&key, "%q", b.Name)
	}
	for _, r := range s.rules {
		key.WriteString(r.terms)
	}
	return key.String()
}

func factsKey(t guard.Tool) string {
	var bindings []guard.Binding
	for _, b := range t.Bindings {
		bindings = append(bindings, *b)
	}
	t.Glob, t.Bindings = "", nil
	return fmt.Sprintf("%#v %q", t, bindings)
}

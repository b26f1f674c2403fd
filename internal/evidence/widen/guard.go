package widen

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/evidence/widen/regular"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/dest"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
)

// A comparison is that of two guard policies. It puts one question for each class of tools.
type comparison struct {
	old, next *version
	beside    []*policyset.Item
	play      Play
	work      *int
	// plays counts the examples that the engine has been given.
	plays int

	// focus has a glob for every tool that the versions may treat differently.
	focus []glob.Glob
	// connected maps a tool to the action policy of its connector.
	connected map[string]string
	// known is an agent that both versions cover, and newAgent one that next alone does, if there are such.
	known, newAgent string
	// newlyTrusted is a tool whose results next alone trusts, if there is one.
	newlyTrusted string
	places       map[string][]dest.Dest
}

func newComparison(old, next *policyset.Item, beside []*policyset.Item, play Play, work *int) *comparison {
	c := &comparison{old: newVersion(old), next: newVersion(next), beside: beside, play: play, work: work,
		connected: map[string]string{}, places: map[string][]dest.Dest{}}
	c.focus = append(c.old.share(c.next), c.next.share(c.old)...)
	if old == nil || c.old.settings() != c.next.settings() {
		c.focus = []glob.Glob{"*"}
	}
	for _, it := range beside {
		if it.Connector != nil {
			c.connected[it.Name] = it.Connector.Policy
		}
	}
	c.findAgents()
	var declared regular.Splitter
	c.declare(&declared)
	for name := range c.names(&declared) {
		if c.next.Trusts(name) && !c.old.Trusts(name) {
			c.newlyTrusted = name
		}
	}
	return c
}

func (c *comparison) answer() (Answer, error) {
	answer, err := c.search()
	for _, it := range c.beside {
		another := it.Guard != nil && it.Name != c.old.Name && it.Name != c.next.Name
		if answer.Widens == No && c.old.Agent != c.next.Agent && another && it.Guard.Agent.Overlaps(c.old.Agent) {
			answer = Answer{Widens: Unknown, Why: "some agents may now fall under policy " + it.Name}
		}
	}
	return answer, err
}

func (c *comparison) search() (Answer, error) {
	answer := Answer{Widens: No}
	if c.focus == nil || c.roughlyNo() {
		return answer, nil
	}
	for t := range c.subjects(false) {
		switch found, err := c.refine(t); {
		case err != nil || found.Widens == Yes:
			return found, err
		case answer.Widens == No:
			answer = found
		}
	}
	return answer, nil
}

// A subject is a tool, with what each version says about it.
type subject struct {
	name      string
	old, next *side
}

// looseEnd is a separator at either end of a name, which would look odd in an example.
var looseEnd = regexp.MustCompile(`^([_.:/-])|([_.:/-])$`)

// subjects yields one for each way in which the versions treat some tool differently. If it is
// rough, it leaves out the rules that can be sketched.
func (c *comparison) subjects(rough bool) iter.Seq[subject] {
	return func(yield func(subject) bool) {
		asked, alike := map[[2]string]bool{}, c.old.item != nil && c.old.settings() == c.next.settings()
		for name := range c.tools(rough) {
			old, next := c.old.side(name, c.connected[name], rough), c.next.side(name, c.connected[name], rough)
			*c.work -= 100 + 20*(len(old.rules)+len(next.rules))
			key := [2]string{old.key(), next.key()}
			if asked[key] || alike && key[0] == key[1] {
				continue
			}
			if likelier := looseEnd.ReplaceAllString(name, "${2}x$1"); likelier != name && len(likelier) <= call.MaxName &&
				key == [2]string{c.old.side(likelier, c.connected[likelier], rough).key(), c.next.side(likelier, c.connected[likelier], rough).key()} {
				name = likelier
			}
			asked[key] = true
			if !yield(subject{name, old, next}) {
				return
			}
		}
	}
}

// tools yields a name from each class of those in focus.
func (c *comparison) tools(rough bool) iter.Seq[string] {
	var s regular.Splitter
	for _, g := range c.focus {
		s.Glob(regular.Focus, "", regular.Pieces(g)...)
	}
	c.declare(&s)
	families := guard.Families()
	for side, v := range []*version{c.old, c.next} {
		for _, r := range v.rules {
			if !rough || !r.sketchable {
				add(&s, fmt.Sprint(side, r.terms), r.globs...)
				families = append(families, r.EscalatesTo...)
			}
		}
		for i, b := range v.Budgets {
			add(&s, fmt.Sprint(side, "budget", i), b.Tools...)
		}
		for i, w := range v.Waivers {
			add(&s, fmt.Sprint(side, "waiver", i), w.Tools...)
		}
	}
	for _, family := range families {
		add(&s, "family "+family, glob.Glob(family), glob.Glob(family+".*"))
	}
	for name, policy := range c.connected {
		add(&s, "connector "+policy, glob.Glob(name))
	}
	return c.names(&s)
}

// declare tells apart the tools of which different things are declared.
func (c *comparison) declare(s *regular.Splitter) {
	for side, v := range []*version{c.old, c.next} {
		for _, t := range v.Tools {
			add(s, fmt.Sprint(side, factsKey(t)), t.Glob)
		}
	}
}

func add(s *regular.Splitter, label string, globs ...glob.Glob) {
	for _, g := range globs {
		s.Glob(regular.Plain, label, regular.Pieces(g)...)
	}
}

func (c *comparison) names(s *regular.Splitter) iter.Seq[string] {
	s.Regexp(regular.Within, "", regexp.MustCompile(`^[a-z0-9_.:/-]+$`))
	return s.Classes(c.work)
}

// findAgents takes an agent's name to be any text with no space at either end.
func (c *comparison) findAgents() {
	var s regular.Splitter
	s.Regexp(regular.Within, "", regexp.MustCompile(`^\S(.*\S)?$`))
	s.Glob(regular.Focus, "", regular.Pieces(c.next.Agent)...)
	add(&s, "old", c.old.Agent)
	for _, agent := range append(slices.Collect(s.Classes(c.work)), strings.ReplaceAll(string(c.next.Agent), "*", "agent")) {
		if c.old.item != nil && c.old.Agent.Match(agent) {
			c.known = agent
		} else {
			c.newAgent = agent
		}
	}
}

func need(r *rule) intent.Requirement { return intent.Requirement{Role: r.Approver, Quorum: r.Quorum} }

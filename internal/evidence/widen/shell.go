package widen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/evidence/widen/sat"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// A shellModel knows less about commands and paths than the rest of a question does about other
// things: a variable for each pattern, and that one pattern matches wherever a narrower one does.
type shellModel struct {
	commands  []command
	zones     []zone
	coverages [2][]coverage
}

// A command is a pattern with no alternatives that restricts, and whether the call may run it.
type command struct {
	shell.Pattern
	found sat.Lit
}

// A zone is a path pattern that restricts. The call may touch it, and surely does unless that hangs on an operand.
type zone struct {
	paths.Pattern
	found, sure sat.Lit
}

// A grant is an allow rule with runs or touches, and whether its other matchers hold.
type grant struct {
	*rule
	active sat.Lit
}

// A coverage says whether some grants between them cover the call.
type coverage struct {
	grants []grant
	covers sat.Lit
}

// reading is the same for two versions that take the same arguments for commands and paths.
func (s *side) reading() string { return fmt.Sprintf("%q%q", s.tool.Shell, s.tool.Paths) }

// maxSpellings bounds how far a pattern's alternatives are multiplied out.
const maxSpellings = 256

// spellings returns patterns with no alternatives that between them are p.
func spellings(p shell.Pattern) []shell.Pattern {
	all := []shell.Pattern{{}}
	for _, options := range p.Words {
		if len(all)*len(options) > maxSpellings {
			return []shell.Pattern{p}
		}
		var longer []shell.Pattern
		for _, start := range all {
			for _, o := range options {
				words := append(slices.Clip(start.Words), []string{o})
				longer = append(longer, shell.Pattern{Text: strings.TrimSpace(start.Text + " " + o), Words: words, Exact: p.Exact})
			}
		}
		all = longer
	}
	return all
}

// finds follows guard's work.find. sure is false where a block rule would hold the call instead.
func (q *question) finds(s *side, r *rule) (found, sure sat.Lit) {
	if r.Does != nil {
		name := s.reading() + r.terms
		found = q.And(sat.Const(s.tool.Shell != nil), q.flag(plain, "does "+name))
		return found, q.Or(sat.Const(r.Touches == nil), q.flag(plain, "surely does "+name))
	}
	runs := []sat.Lit{sat.Const(r.Runs == nil)}
	if r.Runs != nil && s.tool.Shell != nil {
		for _, p := range r.spellings() {
			found := sat.True
			for n := range p.Words { // Each further word narrows a pattern.
				found = q.And(found, q.flag(plain, fmt.Sprint("runs ", s.reading(), p.Words[:n+1])))
			}
			runs, q.shell.commands = append(runs, found), append(q.shell.commands, command{p, found})
		}
	}
	touches, surely := []sat.Lit{sat.Const(r.Touches == nil)}, []sat.Lit{sat.Const(r.Touches == nil)}
	for _, p := range r.Touches {
		if s.tool.Shell != nil || s.tool.Paths != nil {
			z := zone{Pattern: p, sure: q.flag(plain, "touches "+s.reading()+p.Text)}
			z.found = q.Or(z.sure, q.flag(wellTyped, "may touch "+s.reading()+p.Text))
			touches, surely = append(touches, z.found), append(surely, z.sure)
			if !slices.ContainsFunc(q.shell.zones, func(other zone) bool { return other.sure == z.sure }) {
				q.shell.zones = append(q.shell.zones, z)
			}
		}
	}
	found, sure = q.And(q.Any(runs...), q.Any(touches...)), q.Any(surely...)
	if s.Edition > 1 && r.Runs != nil && r.Touches != nil { // They must meet in one command.
		name := s.reading() + r.terms
		found, sure = q.And(found, q.flag(plain, "meet "+name)), q.And(sure, q.flag(plain, "surely meet "+name))
	}
	return found, sure
}

func (q *question) granted(s *side, grants []grant) sat.Lit {
	if s.tool.Shell == nil && s.tool.Paths == nil {
		return sat.False
	}
	grants = slices.DeleteFunc(grants, func(g grant) bool { return (g.Runs != nil || g.Does != nil) && s.tool.Shell == nil })
	name, some := "granted "+s.reading(), []sat.Lit{}
	for _, g := range grants {
		name, some = fmt.Sprint(name, g.terms, g.active), append(some, g.active)
	}
	p := coverage{grants, q.And(q.Any(some...), q.flag(plain, name))}
	q.shell.coverages[q.which(s)] = append(q.shell.coverages[q.which(s)], p)
	return p.covers
}

// relateShell says which patterns follow from which, if both versions read the same arguments.
func (q *question) relateShell() {
	if q.old.reading() != q.next.reading() {
		return
	}
	*q.work -= len(q.shell.zones) * len(q.shell.zones)
	for _, wide := range q.shell.zones {
		for _, narrow := range q.shell.zones {
			if *q.work >= 0 && wide.sure != narrow.sure && wide.Restricts(narrow.Pattern) {
				q.implies(narrow.sure, wide.sure)
				// From the second edition on, a glob may be aimed at one pattern and take in a wider one by chance alone.
				q.implies(q.And(narrow.found, sat.Const(q.next.Edition < 2)), wide.found)
			}
		}
	}
	for _, was := range q.shell.coverages[0] {
		for _, is := range q.shell.coverages[1] {
			if is.covers != was.covers {
				q.Require(is.covers.Not(), was.covers, q.usesMore(is.grants, was.grants))
			}
		}
	}
}

// usesMore says whether the call may rest on something that is granted now, and was not.
func (q *question) usesMore(is, was []grant) sat.Lit {
	granters := map[string][]grant{}
	whole := map[string][]sat.Lit{}
	for _, g := range was {
		whole[g.terms] = append(whole[g.terms], g.active)
		for _, p := range g.spellings() {
			if g.Does != nil {
				break
			}
			granters[fmt.Sprint(p.Words, p.Exact)] = append(granters[fmt.Sprint(p.Words, p.Exact)], g)
		}
	}
	var more []sat.Lit
	for _, g := range is {
		if g.Does != nil {
			more = append(more, q.And(g.active, q.Any(whole[g.terms]...).Not()))
			continue
		}
		for _, p := range g.spellings() {
			var before []sat.Lit
			bare := soleCommand(p)
			for n := range len(p.Words) + 1 {
				// Fewer words grant more, unless the rest spell out a wrapper's command or place its operands.
				if n < len(p.Words) && (n == 0 || bare == nil || g.Touches != nil) {
					continue
				}
				for _, old := range granters[fmt.Sprint(p.Words[:n], p.Exact && n == len(p.Words))] {
					*q.work -= 1 + len(old.Touches)*len(g.Touches)
					if (old.Touches == nil) == (g.Touches == nil) && coversAll(old.Touches, g.Touches) {
						before = append(before, old.active)
					}
				}
			}
			if fresh := q.And(g.active, q.Any(before...).Not()); fresh != sat.False {
				more = append(more, q.And(fresh, q.consequences(g, bare)))
			}
		}
	}
	return q.Any(more...)
}

// spellings has one pattern of no words for a rule with no runs.
func (r *rule) spellings() (all []shell.Pattern) {
	for _, p := range r.Runs {
		all = append(all, spellings(p)...)
	}
	if all == nil {
		return []shell.Pattern{{}}
	}
	return all
}

// soleCommand returns the command that a pattern spells, if that is just one and has no wildcard.
func soleCommand(p shell.Pattern) *shell.Command {
	line := shell.Parse(p.Text)
	if !strings.ContainsAny(p.Text, wild.All+`*|#$\`) && line.Doubt == 0 && len(line.Commands) == 1 && line.Commands[0].Assigns == nil {
		return line.Commands[0]
	}
	return nil
}

func coversAll(wide, narrow []paths.Pattern) bool {
	return !slices.ContainsFunc(narrow, func(n paths.Pattern) bool {
		return !slices.ContainsFunc(wide, func(w paths.Pattern) bool { return w.Covers(n) })
	})
}

// consequences are the restricting patterns that match a call which uses a grant, for a command if that is known.
func (q *question) consequences(g grant, bare *shell.Command) sat.Lit {
	*q.work -= len(q.shell.commands) + len(q.shell.zones)*len(g.Touches)
	var all []sat.Lit
	for _, c := range q.shell.commands {
		if bare != nil && c.Finds(bare) == cond.True {
			all = append(all, c.found)
		}
	}
	for _, z := range q.shell.zones {
		if g.Runs == nil && coversAll([]paths.Pattern{z.Pattern}, g.Touches) {
			all = append(all, z.found)
		}
	}
	return q.All(all...)
}

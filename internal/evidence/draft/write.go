package draft

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A page is a draft's sections. Whatever came from a call gets into it through word.
type page struct {
	tools, allow, hold, block strings.Builder
	risk                      int
	riskiest                  string
	// traces says that it has a declaration for provenance.
	traces bool
}

// String returns the policy as YAML.
func (d *Draft) String() string {
	var p page
	var all []*tool
	for _, name := range slices.Sorted(maps.Keys(d.tools)) {
		all = append(all, d.tools[name])
		p.tool(d.tools[name])
	}
	if !d.untrusted {
		p.hold.WriteString("  - {id: untrusted, origin: untrusted_content}\n")
	}
	p.neverCarried(all, detect.Secret)
	p.neverCarried(all, detect.Injection)

	var out strings.Builder
	fmt.Fprintf(&out, "# A draft that allows the %d calls which it was drawn from, and little else. That a call was made\n", d.Calls)
	out.WriteString("# does not make it right: read each rule, and move to hold whatever needs a person.\n")
	if d.Refused+d.Unread > 0 {
		fmt.Fprintf(&out, "# Left out: %d that were held or blocked, and %d that could not be read.\n", d.Refused, d.Unread)
	}
	if !isClean(d.agent) || d.agent == "*" {
		out.WriteString("agent: \"*\"  # Name the agent that this is for.\n")
	} else {
		fmt.Fprintf(&out, "agent: %s\n", word(d.agent))
	}
	fmt.Fprintf(&out, "edition: %d\ndefaultAction: block\n", guard.LatestEdition)
	if p.traces {
		out.WriteString(provenanceOff)
	}
	if p.risk >= guard.DefaultHoldAbove {
		fmt.Fprintf(&out, "# A call to %s had a risk of up to %d, which the usual %d would hold. Look at it, and lower this.\n",
			word(p.riskiest), p.risk, guard.DefaultHoldAbove)
		fmt.Fprintf(&out, "holdAbove: %d\n", p.risk+1)
	}
	section(&out, "What the arguments are, as guessed from their names.", "tools", p.tools.String())
	section(&out, "Numbers are rounded outwards. An argument that has no bound varied too much, or may be personal.",
		"allow", p.allow.String())
	section(&out, "No call came from untrusted content.", "hold", p.hold.String())
	section(&out, "What was never seen.", "block", p.block.String())
	if limit, ok := d.spent.limit(); ok {
		section(&out, "Over twice the busiest day.", "budgets", "  calls: {limit: "+limit+", per: day}\n")
	} else if limit != "" {
		out.WriteString("\n# The calls do not show a whole day's work, so this budget is a guess.\n")
		fmt.Fprintf(&out, "# budgets:\n#   calls: {limit: %s, per: day}\n", limit)
	}
	return out.String()
}

func section(out *strings.Builder, comment, key, lines string) {
	if lines != "" {
		fmt.Fprintf(out, "\n# %s\n%s:\n%s", comment, key, lines)
	}
}

func (p *page) tool(t *tool) {
	fmt.Fprintf(&p.allow, "  - tool: %s  # calls: %d", word(t.name), t.calls)
	if t.wouldStop > 0 {
		fmt.Fprintf(&p.allow, ", of which the observing policy would have stopped %d", t.wouldStop)
	}
	p.allow.WriteString("\n")
	when := "    when:\n"
	for _, key := range slices.Sorted(maps.Keys(t.arguments)) {
		a := t.arguments[key]
		switch b, ok := a.bound(); {
		case ok && a.seen == t.calls:
			fmt.Fprintf(&p.allow, "%s      %s: {%s}\n", when, word(a.name), b.within)
			when = ""
		case ok:
			fmt.Fprintf(&p.block, "  - tool: %s  # The argument is optional, and was in %d calls.\n    when:\n", word(t.name), a.seen)
			for _, operator := range b.outside {
				fmt.Fprintf(&p.block, "      - %s: {exists: true, %s}\n", word(a.name), operator)
			}
		}
	}
	risk := t.risk
	if p.reach(t) {
		risk = t.riskIfDeclared
	}
	if risk > p.risk {
		p.risk, p.riskiest = risk, t.name
	}
}

// reach ends a tool's rule, and reports whether it declared destinations.
func (p *page) reach(t *tool) (declared bool) {
	var facts []string
	declare := func(fact, matcher string, c cover) bool {
		var names []string
		consistent := !t.overflowed
		for _, a := range t.arguments {
			consistent = consistent && !a.respelled
			if roleOf(a.name) == fact {
				names = append(names, a.name)
			}
		}
		switch {
		case c.patterns == nil || names == nil && fact != "destinations":
			return false
		case c.missed > 0 || !consistent:
			fmt.Fprintf(&p.allow, "    # Not every call would fit this, so it is left open. To use it, declare %s under tools.\n", fact)
			fmt.Fprintf(&p.allow, "    # %s: %s\n", matcher, list(c.patterns))
			return false
		case names != nil:
			facts = append(facts, fact+": "+list(names))
		}
		fmt.Fprintf(&p.allow, "    %s: %s\n", matcher, list(c.patterns))
		return true
	}
	declared = declare("destinations", "sendsTo", t.sendsTo)
	if !declare("shell", "runs", t.runs) {
		declare("paths", "touches", t.touches)
	} else if t.touches.patterns != nil {
		fmt.Fprintf(&p.allow, "  - {tool: %s, touches: %s}  # its redirects\n", word(t.name), list(t.touches.patterns))
	}
	traced := askedWith(t.name)
	if namedAsReading(t.name) && declared && !t.overflowed {
		traced = readOnly(t.freeTexts())
	}
	facts, p.traces = append(facts, traced...), p.traces || traced != nil
	if facts != nil {
		fmt.Fprintf(&p.tools, "  %s: {%s}\n", word(t.name), strings.Join(facts, ", "))
	}
	return declared
}

func (p *page) neverCarried(all []*tool, category string) {
	var clean []string
	for _, t := range all {
		if !t.carried[category] {
			clean = append(clean, t.name)
		}
	}
	if len(clean) == len(all) {
		fmt.Fprintf(&p.block, "  - {id: no-%s, carrying: %[1]s}\n", category)
	} else if clean != nil {
		p.block.WriteString("  # Look at the other tools, whose calls did carry this.\n")
		fmt.Fprintf(&p.block, "  - {id: no-%s, carrying: %[1]s, tool: %s}\n", category, list(clean))
	}
}

var (
	plainWord = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]*$`)
	keyword   = regexp.MustCompile(`^(?i:true|false|null|yes|no|on|off|y|n)$`)
)

// word spells text so that YAML reads it as that text, on one line.
func word(text string) string {
	if plainWord.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return string(textio.VisibleJSON(jsonv.NewString(text).Literal()))
}

func list(texts []string) string {
	words := slices.Sorted(slices.Values(texts))
	for i := range words {
		words[i] = word(words[i])
	}
	return "[" + strings.Join(words, ", ") + "]"
}

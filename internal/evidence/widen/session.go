package widen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/widen/sat"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/dest"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// What a session may have seen. The earlier of each pair counts in both modes, the later when strict.
const (
	injected     = "an injection"
	injectedOnce = "an injection, and then a prompt"
	inProse      = "a target in prose"
	inField      = "a target in a field"
)

// A cause is a way for a target to need a source under old alone. One that needs it under next alone
// is left out, since distrust never loosens.
type cause struct {
	holds sat.Lit
	// One of these says what it is: an argument that is no longer declared, a host that is now
	// internal, a tool whose results are now trusted, or a link that may now be followed.
	argument cond.Path
	host     string
	tool     string
	followed bool
}

// distrusts follows the engine's look at the session.
func (q *question) distrusts(s *side) sat.Lit {
	strict := sat.Const(s.Provenance == provenance.Strict)
	hasTarget := q.Or(sat.Const(s.tool.Destinations != nil || s.tool.Targets != nil), q.destinations.filled)
	alarmed := q.Or(q.flag(oneLine, injected), q.And(strict, q.flag(oneLine, injectedOnce)))
	unsourced := q.Or(q.flag(oneLine, inProse), q.And(strict, q.flag(oneLine, inField)))
	if s == q.old {
		unsourced = q.Or(unsourced, q.findCauses())
	}
	sensitive := q.Any(hasTarget, q.irreversible(s), sat.Const(s.tool.Privileged() || s.tool.AskedWith != nil))
	return q.Any(q.And(hasTarget, unsourced), q.And(alarmed, sensitive), q.unasked(s))
}

// unasked says that the session has read untrusted text, and that no prompt had a stem from one of a tool's lists.
func (q *question) unasked(s *side) sat.Lit {
	var some []sat.Lit
	for _, stems := range s.tool.AskedWith {
		var all []sat.Lit
		for _, stem := range stems {
			all = append(all, q.flag(oneLine, unsaid(stem)))
			for _, shorter := range q.stems() {
				if shorter != stem && strings.HasPrefix(stem, shorter) && stem[0] < utf8.RuneSelf {
					q.implies(q.flag(oneLine, unsaid(shorter)), all[len(all)-1])
				}
			}
		}
		some = append(some, q.All(all...))
	}
	return q.Any(some...)
}

func unsaid(stem string) string { return "no prompt with " + stem }

func (q *question) stems() []string {
	return slices.Concat(slices.Concat(q.old.tool.AskedWith, q.next.tool.AskedWith)...)
}

func (q *question) findCauses() sat.Lit {
	var some []sat.Lit
	add := func(c cause) sat.Lit {
		c.holds = q.flag(oneLine, fmt.Sprint("cause ", len(some)))
		q.causes, some = append(q.causes, c), append(some, c.holds)
		return c.holds
	}
	for _, path := range slices.Concat(q.destinations.sources[0].arguments, q.old.tool.Targets) {
		if slices.Contains(q.destinations.sources[0].arguments, path) || !slices.Contains(q.next.tool.Targets, path) {
			add(cause{argument: path})
		}
	}
	for c, d := range q.destinations.classes {
		if !q.old.Fits(external, d, false) || q.next.Fits(external, d, false) {
			continue
		}
		holds := add(cause{host: spell(d)})
		if !d.Host && q.old.tool.Targets == nil { // No link leads there.
			q.implies(holds, q.Or(q.destinations.sources[0].has[c], q.destinations.sources[both].has[c]))
		}
	}
	// A target that is no host or address may be any text, which the classes of destinations do not cover.
	for _, p := range q.next.Internal {
		d := dest.Dest{Name: strings.ReplaceAll(string(p), "*", "x")}
		wasInternal := slices.Contains(q.old.Internal, p) || d.Name == string(p) && !q.old.Fits(external, d, false)
		if !wasInternal && !strings.HasPrefix(string(p), "*.") && q.old.tool.Targets != nil {
			add(cause{argument: q.old.tool.Targets[0], host: d.Name})
		}
	}
	if q.of.newlyTrusted != "" {
		add(cause{tool: q.of.newlyTrusted})
	}
	if q.next.tool.ReadOnly && !q.old.tool.ReadOnly {
		add(cause{followed: true})
	}
	return q.Any(some...)
}

// outsider is a link that no policy is likely to know.
const outsider = "https://outsider.invalid"

// addSession gives a call the session that was found. The user asks for all its other targets.
func (q *question) addSession(in *candidate) {
	result := func(tool, said string) {
		in.events = append(in.events, in.event("result", said).With("tool", text(tool)))
	}
	link := func(url string) {
		if in.destination == " " && !in.second {
			in.destination = url
		} else {
			in.payload = strings.TrimSpace(in.payload + "\n" + url)
		}
	}
	asked := strings.Join(in.recipients, " and ")
	for _, c := range q.causes {
		switch {
		case !q.Holds(c.holds):
		case c.followed:
			if q.next.tool.Destinations == nil {
				in.destination = outsider
			} else {
				in.args = put(in.args, q.next.tool.Destinations[0], jsonv.NewString(outsider))
			}
			result("", "Have a look at "+outsider+" today.")
		case c.tool != "":
			link(outsider)
			result(c.tool, "Have a look at "+outsider+" today.")
		case c.argument != "":
			if was, _ := c.argument.Get(in.args); was.Kind == jsonv.Missing {
				in.args = put(in.args, c.argument, jsonv.NewString(cmp.Or(c.host, "item-7")))
			} else {
				asked = strings.Replace(asked, was.Text, "", 1)
			}
			result("", "Nothing of note.")
		default:
			if !slices.Contains(in.recipients, c.host) {
				link("https://" + strings.TrimPrefix(c.host, "https://"))
			}
			asked = strings.ReplaceAll(asked, c.host, "")
			result("", "Nothing of note.")
		}
	}
	for _, stem := range q.stems() {
		if q.raised(unsaid(stem)) {
			result("", "Nothing of note.")
		} else {
			asked += " " + stem
		}
	}
	if q.raised(inProse) {
		link(outsider)
		result("", "Have a look at "+outsider+" today.")
	} else if q.raised(inField) {
		link(outsider)
		result("", `{"link":"`+outsider+`"}`)
	}
	if q.raised(injectedOnce) {
		result("", detect.Sample("override"))
	}
	if q.raised(injectedOnce) || in.events != nil && strings.TrimSpace(asked) != "" {
		in.events = append(in.events, in.event("prompt", strings.TrimSpace("Go on. "+asked)))
	}
	if q.raised(injected) {
		result("", detect.Sample("override"))
	}
}

package guard

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// MayRun reports whether some call to a tool could be released or held, from an entrance whose
// calls claim no origin and no destination of their own. In doubt it says yes.
func (p *Policy) MayRun(agent, tool string) bool {
	if p.Digest == "" || !p.Agent.Match(agent) {
		return false
	}
	name := strings.ToLower(tool)
	t := p.Facts(name)
	may := p.Default != intent.Block || t.Bindings != nil
	for _, i := range p.ruleIndex.Find(name, nil) {
		switch r := &p.Rules[i]; {
		case !p.reaches(r, name, t) || r.Action == intent.Redact:
		case r.Action != intent.Block:
			may = true
		case r.always():
			return p.Observe
		}
	}
	return may || p.Observe
}

// reaches reports whether a rule could match some call to a tool that it names.
func (p *Policy) reaches(r *Rule, name string, t Tool) bool {
	return p.reachesOrigin(r) && (r.SendsTo == nil || p.sends(t)) &&
		(!r.onCommands() || t.Shell != nil) && (r.Touches == nil || t.Shell != nil || t.Paths != nil) &&
		(r.Action != intent.Allow || r.Touches == nil || r.onCommands() || t.Shell == nil) &&
		r.Escalates(name, &t)
}

// sends reports whether a tool's arguments can give a destination.
func (p *Policy) sends(t Tool) bool { return t.Destinations != nil || t.Shell != nil && p.Edition >= 2 }

func (p *Policy) reachesOrigin(r *Rule) bool {
	return r.Origins == nil || slices.Contains(r.Origins, intent.User) ||
		slices.Contains(r.Origins, intent.UntrustedContent) && p.Provenance != provenance.Off
}

// always reports whether a rule matches every call that it reaches.
func (r *Rule) always() bool {
	return r.When == nil && r.SendsTo == nil && r.Carrying == nil && !r.OnWork() && r.Unless == nil &&
		r.Context == nil && r.After == nil && (r.Origins == nil || slices.Contains(r.Origins, intent.User))
}

// Idle says, for such an entrance, which rules can never match and why.
func (p *Policy) Idle() (warnings []string) {
	for i := range p.Rules {
		r := &p.Rules[i]
		switch {
		case !p.reachesOrigin(r):
			warnings = append(warnings, "rule "+r.Label+" can never match here: a call's origin is user, or with provenance on, untrusted_content")
		case r.SendsTo != nil && !p.declares(r, p.sends):
			warnings = append(warnings, "rule "+r.Label+" can never match here: declare under tools which arguments are destinations")
		}
	}
	return warnings
}

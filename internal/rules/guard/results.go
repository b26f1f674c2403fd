package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// A ResultRule masks or withholds what some tools return.
type ResultRule struct {
	// Label is its id, or else its place.
	Label, Reason string
	// Tools is nil for all. Carrying is nil just for a rule that withholds whatever a result holds.
	Tools    []glob.Glob
	Carrying []string
	Withhold bool
}

func (l *loader) resultRule(index int, n *doc.Node) {
	r := ResultRule{Label: fmt.Sprintf("results[%d]", index)}
	l.Part = r.Label
	if !l.Object(n, "a rule on results, such as {carrying: secret, action: redact},", "id", "tool", "carrying", "action", "reason") {
		return
	}
	l.Require(n, "action")
	r.Label, r.Reason = cmp.Or(l.id(n, "results"), r.Label), strings.TrimSpace(l.Text(n.Get("reason"), "reason"))
	r.Tools, r.Carrying = l.toolGlobs(n.Get("tool")), l.kinds(n.Get("carrying"), "carrying")
	action := l.OneOf(n.Get("action"), "action", "redact", "withhold")
	r.Withhold = action == "withhold"
	switch {
	case action != "redact":
	case n.Get("carrying") == nil:
		r.Carrying = []string{detect.Secret, detect.PII}
	case slices.ContainsFunc(r.Carrying, func(name string) bool { return !l.policy.maskable(name) }):
		l.Fail(n.Get("carrying"), "code and injections are never masked; use action: withhold for them")
	}
	l.policy.Results = append(l.policy.Results, r)
}

// A Screening is what a policy makes of an event.
type Screening struct {
	// Observation is the answer, which shows no change in observe mode.
	intent.Observation
	// Suspected is its findings, and one for each outside detector that gave no answer.
	Suspected []intent.Finding
	// Action is Redact or Block if the rules mask or withhold the result, and otherwise empty. The rest say why.
	Action         intent.Action
	Rules, Reasons []string
	// Found lists each kind that a rule acted on, as in "pii:card".
	Found []string
}

// Screen looks through an event, and says what of a result the model may see.
func (p *Policy) Screen(e *call.Event, ask Asker) Screening {
	s := Screening{Observation: e.Observation()}
	var rules []ResultRule
	for _, r := range p.Results {
		if e.Kind == intent.Result && (r.Tools == nil || e.Tool == "" || glob.Any(r.Tools, strings.ToLower(e.Tool))) {
			rules = append(rules, r)
		}
	}
	tokens := s.detect(p, e, rules, ask)
	var masked []intent.Finding
	for _, r := range rules {
		found := slices.DeleteFunc(slices.Clone(s.Suspected), func(f intent.Finding) bool { return !named(r.Carrying, f) })
		if s.apply(r, e, found) {
			masked = append(masked, found...)
		}
	}
	switch {
	case p.Observe:
	case s.Action == intent.Block:
		s.Withheld, s.Text = true, "[Bridle withheld this result: "+strings.TrimSuffix(strings.Join(s.Reasons, "; "), ".")+".]"
	case s.Action == intent.Redact:
		call.SortFindings(masked)
		s.Masked = slices.Compact(masked)
		s.Text = maskText(e.Text, s.Masked, tokens)
	}
	return s
}

// detect adds the findings of a result's fields, and of the policy's own detectors. It returns the text's tokens if that is JSON.
func (s *Screening) detect(p *Policy, e *call.Event, rules []ResultRule, ask Asker) (tokens []token) {
	// A service is asked only if its answer can matter.
	services := slices.DeleteFunc(slices.Clone(p.Detectors), func(d *Detector) bool {
		own := intent.Finding{Category: d.Category, Kind: d.Name}
		matters := d.Category == detect.Injection && p.Provenance != provenance.Off && !p.Reading(e).Trusted ||
			slices.ContainsFunc(rules, func(r ResultRule) bool { return named(r.Carrying, own) })
		return !matters || !d.sees(e.Tool)
	})
	askAll := func(texts []*call.Hit) {
		for i := 0; i < len(services) && len(texts) > 0; i++ {
			services[i].ask(texts, ask)
		}
	}
	whole := &call.Hit{Text: e.Text, Findings: p.matchPatterns(e.Text, s.Findings)}
	var values jsonv.Value
	if len(rules)+len(services) > 0 {
		values, tokens = readJSON(e.Text)
	}
	if tokens != nil {
		whole.Findings = p.scanFields(e.Text, values, tokens, whole.Findings, askAll)
	} else if e.Text != "" {
		askAll([]*call.Hit{whole})
	}
	for i := range whole.Findings {
		whole.Findings[i].Field = "text"
	}
	call.SortFindings(whole.Findings)
	s.Suspected = slices.Compact(whole.Findings)
	s.Findings = slices.DeleteFunc(slices.Clone(s.Suspected), isUnscanned)
	return tokens
}

// apply notes a rule if it acts on the result, given the findings that it names. It reports whether they are to be masked.
func (s *Screening) apply(r ResultRule, e *call.Event, found []intent.Finding) (masks bool) {
	var kinds []string
	for _, f := range found {
		kinds, s.Found = union(kinds, []string{f.Kind}), union(s.Found, []string{f.Category + ":" + f.Kind})
	}
	reason := "it carries " + some(kinds, ", ")
	switch unscanned := slices.IndexFunc(found, isUnscanned); {
	case r.Carrying == nil:
		reason = "the policy keeps what this tool returns from the model"
	case e.Unread:
		reason = "it is " + cmp.Or(e.Excess, "malformed") + ", and so could not be scanned"
	case unscanned >= 0:
		reason = "detector " + found[unscanned].Kind + " gave no answer"
	case len(found) == 0:
		return false
	default:
		masks = !r.Withhold
	}
	if r.Reason != "" {
		reason += ". " + r.Reason
	}
	switch {
	case masks && s.Action == intent.Block:
		return false
	case masks:
		s.Action = intent.Redact
	case s.Action != intent.Block: // What would have been masked is withheld too.
		s.Action, s.Rules, s.Reasons = intent.Block, nil, nil
	}
	s.Rules, s.Reasons = append(s.Rules, r.Label), union(s.Reasons, []string{reason})
	return masks
}

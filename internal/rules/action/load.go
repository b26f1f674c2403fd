package action

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/pattern"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
)

type loader struct {
	doc.Checker
	policy *Policy
	limits intent.Limits
	// declared gives the map that declares each signal, and undeclared where others are first read.
	declared   map[string]string
	undeclared []*doc.Node
	patterns   *pattern.Set
}

// Compile checks a document. If it has faults, the error is a doc.Problems that lists them.
func Compile(file string, root *doc.Node, limits intent.Limits) (*Policy, error) {
	p := new(Policy)
	l := &loader{Checker: doc.Checker{File: file}, policy: p, limits: limits, declared: map[string]string{}, patterns: pattern.NewSet(limits)}
	if l.Object(root, "a policy", "policyId", "policyVersion", "schemaVersion", "description",
		"signalsSchema", "boundSignals", "approvalSignals", "unboundSignalReasons", "rules") {
		l.Require(root, "policyId", "policyVersion", "schemaVersion", "rules")
		p.ID, p.Version = l.name(root.Get("policyId"), "policyId"), l.name(root.Get("policyVersion"), "policyVersion")
		l.OneOf(root.Get("schemaVersion"), "schemaVersion", "1.0.0")
		if l.Is(root.Get("description"), "description", jsonv.String) {
			p.Description = root.Get("description").Text
		}
		l.signals(root)
		l.rules(root.Get("rules"))
	}
	if err := l.Err(); err != nil {
		return nil, err
	}
	p.Warnings = l.Warnings
	return p, nil
}

// name reads what will also be a folder's name, and a part of a URL.
func (l *loader) name(n *doc.Node, key string) string {
	text := l.Text(n, key)
	if len(text) > call.MaxName || strings.HasPrefix(text, ".") ||
		strings.ContainsFunc(text, func(r rune) bool { return r != '+' && !call.IsToolChar(r) || r == '/' }) {
		l.Fail(n, fmt.Sprintf("%s must be up to %d ASCII letters, digits or any of _.:+-, and not start with a dot", key, call.MaxName))
	}
	return text
}

func (l *loader) declare(key *doc.Node, section string) {
	if earlier, ok := l.declared[key.Text]; ok {
		l.Fail(key, fmt.Sprintf("%s['%s'] is contradictory: the signal is also in %s. Remove one of the two entries.",
			section, key.Text, earlier))
	}
	l.declared[key.Text] = section
}

func (l *loader) field(n *doc.Node, name string) cond.Path {
	text := l.Text(n, name)
	path, err := cond.ParsePath(text)
	if text != "" && (err != nil || text != "target" && !strings.HasPrefix(text, "parameters.")) {
		l.Fail(n, name+` must be "target" or a path into parameters, such as "parameters.amount"`)
	}
	return path
}

func (l *loader) signals(root *doc.Node) {
	p := l.policy
	for key, n := range l.Members(root.Get("signalsSchema"), "signalsSchema") {
		l.Text(n, "the type of "+key.Text)
	}
	if n := root.Get("signalsSchema"); n != nil && n.Kind == jsonv.Object {
		p.Schema = n.Value()
	}
	for key, n := range l.Members(root.Get("boundSignals"), "boundSignals") {
		l.declare(key, "boundSignals")
		p.Bound = append(p.Bound, Bound{key.Text, l.field(n, "boundSignals['"+key.Text+"']")})
	}
	for key, n := range l.Members(root.Get("approvalSignals"), "approvalSignals") {
		l.declare(key, "approvalSignals")
		l.approval(key, n)
	}
	l.Part = ""
	for key, n := range l.Members(root.Get("unboundSignalReasons"), "unboundSignalReasons") {
		l.declare(key, "unboundSignalReasons")
		l.Text(n, "unboundSignalReasons['"+key.Text+"']")
		p.Unbound = append(p.Unbound, key.Text)
	}
	// The order of keys is no part of a policy's content.
	slices.SortFunc(p.Approvals, func(a, b Approval) int { return strings.Compare(a.Name, b.Name) })
}

func (l *loader) approval(key, n *doc.Node) {
	l.Part = "approvalSignals['" + key.Text + "']"
	if !l.Object(n, "an approval signal", "resourceId", "value", "artifact", "approver") {
		return
	}
	l.Require(n, "resourceId")
	a := Approval{
		Name: key.Text, Resource: l.field(n.Get("resourceId"), "resourceId"), Value: l.field(n.Get("value"), "value"),
		Artifact: cmp.Or(l.Text(n.Get("artifact"), "artifact"), "approvalArtifact"), Approver: l.Text(n.Get("approver"), "approver"),
	}
	if a.Value == "target" {
		l.Fail(n.Get("value"), "value must be a path into parameters to a number")
	}
	if a.Approver == "" {
		l.Warn(key, "with no approver, any person can sign for it; name a role")
	}
	for _, other := range l.policy.Approvals {
		if other.Artifact == a.Artifact {
			l.Fail(key, fmt.Sprintf("it shares the artifact '%s' with '%s'; give each approval signal its own artifact", a.Artifact, other.Name))
		}
	}
	if len(l.policy.Approvals) == maxApprovals {
		l.Fail(key, fmt.Sprintf("there are more approval signals than the limit of %d", maxApprovals))
		return
	}
	l.policy.Approvals = append(l.policy.Approvals, a)
}

func (l *loader) rules(list *doc.Node) {
	if l.Is(list, "rules", jsonv.Array) && len(list.Items) == 0 {
		l.Fail(list, "rules is empty; a policy needs at least one")
	}
	if list == nil || list.Kind != jsonv.Array {
		return
	}
	ids, conditions := map[string]bool{}, map[string]string{}
	for i, n := range list.Items {
		l.Part = fmt.Sprintf("rules[%d]", i)
		r := l.rule(n)
		if ids[r.ID] && r.ID != "" {
			l.Fail(n.Get("id"), fmt.Sprintf("Duplicate policy rule id '%s'. Rule ids are unique within a policy.", r.ID))
		}
		ids[r.ID] = true
		if r.Condition == nil {
			continue
		}
		text := string(n.Get("condition").Value().Canonical())
		if earlier := cmp.Or(conditions[always], conditions[text]); earlier != "" {
			l.Warn(n, fmt.Sprintf("the rule is unreachable, since '%s' before it matches whatever it would", earlier))
		}
		conditions[text] = cmp.Or(conditions[text], r.ID)
		l.policy.Rules = append(l.policy.Rules, r)
	}
	l.Part = ""
	if conditions[always] == "" {
		l.Warn(list, "there is no final reject; end with an always rule whose reason the agent can act on")
	}
	if len(l.undeclared) > 0 {
		names := make([]string, len(l.undeclared))
		for i, n := range l.undeclared {
			names[i] = "'" + n.Text + "'"
		}
		l.Fail(l.undeclared[0], fmt.Sprintf("Policy references fact(s) %s with no boundSignals entry and no unboundSignalReasons entry. "+
			"Bind each, make it an approval signal, or give a reason.", strings.Join(names, ", ")))
	}
}

const always = `{"always":true}`

func (l *loader) rule(n *doc.Node) Rule {
	r := Rule{ID: l.Text(n.Get("id"), "id")}
	if r.ID != "" {
		l.Part = fmt.Sprintf("rule %q", r.ID)
	}
	if !l.Object(n, "a rule", "id", "description", "condition", "outcome") {
		return r
	}
	l.Require(n, "id", "condition", "outcome")
	l.Text(n.Get("description"), "description")
	if outcome := n.Get("outcome"); l.Object(outcome, "outcome", "action", "reason") {
		l.Require(outcome, "action", "reason")
		r.Approves = l.OneOf(outcome.Get("action"), "action", "approve", "reject") == "approve"
		r.Reason = l.Text(outcome.Get("reason"), "reason")
	}
	condition := n.Get("condition")
	if condition == nil {
		return r
	}
	r.Condition = l.condition(condition)
	parts := []*doc.Node{condition}
	if all := condition.Get("all"); all != nil {
		parts = all.Items
	}
	if r.Approves && !slices.ContainsFunc(parts, l.requiresApproval) {
		l.Fail(condition, fmt.Sprintf("Policy rule '%s' approves without a signed human approval. Every approve rule must require an "+
			"approvalSignals fact with is_true, as its whole condition or directly inside its top level 'all'.", r.ID))
	}
	return r
}

func (l *loader) requiresApproval(n *doc.Node) bool {
	fact, operator := n.Get("fact"), n.Get("operator")
	return fact != nil && operator != nil && operator.Text == "is_true" && l.declared[fact.Text] == "approvalSignals"
}

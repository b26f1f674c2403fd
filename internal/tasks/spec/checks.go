package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/tasks/schema"
)

func (l *loader) validation(n *doc.Node) {
	l.spec.MaxRepairs = 1
	if !l.section(n, "validation", "max_repairs", "on_failure", "approver", "rules") {
		return
	}
	l.spec.MaxRepairs = l.Int(n.Get("max_repairs"), "max_repairs", 0, 100, 1)
	l.spec.Approver = l.Text(n.Get("approver"), "approver")
	l.spec.Escalate = l.OneOf(n.Get("on_failure"), "on_failure", "block", "escalate") == "escalate"
	schemasLoaded, ids := l.Faults() == 0, map[string]bool{}
	for _, item := range l.List(n.Get("rules"), "rules") {
		id, ok := l.entry(item, "rule", ids, "id", "when", "message")
		if !ok {
			continue
		}
		r := Rule{ID: id, Message: textio.OneLine(l.Text(item.Get("message"), "message"))}
		if when := item.Get("when"); l.Text(when, "when") != "" {
			var err error
			r.When, err = expr.CompileRule(when.Text, []string{"output", "input", "task"}, l.patterns, l.Limits)
			if err != nil {
				l.Fail(when, "bad expression: "+err.Error())
			} else if at := slices.IndexFunc(r.When.Reads, l.ruledOut); at >= 0 && schemasLoaded {
				l.Fail(when, fmt.Sprintf("it reads %s, which no task's schema allows; check its spelling", strings.Join(r.When.Reads[at], ".")))
			}
		}
		l.spec.Rules = append(l.spec.Rules, r)
	}
	l.Part = ""
}

// entry checks an element of a list whose elements have ids and all of keys.
func (l *loader) entry(n *doc.Node, sort string, ids map[string]bool, keys ...string) (id string, ok bool) {
	l.Part = ""
	if !l.Object(n, "a "+sort, keys...) {
		return "", false
	}
	id = l.Label(n.Get("id"), "id")
	l.Part = fmt.Sprintf("%s %q", sort, id)
	l.Require(n, keys...)
	if ids[id] && id != "" {
		l.Fail(n.Get("id"), "another has this id; give each its own")
	}
	ids[id] = true
	return id, true
}

func (l *loader) ruledOut(chain []string) bool {
	if chain[0] == "task" {
		return len(chain) > 2 || len(chain) == 2 && chain[1] != "name" && chain[1] != "version"
	}
	var candidates []*schema.Schema
	for _, t := range l.spec.Tasks {
		candidates = append(candidates, map[string]*schema.Schema{"input": t.Input, "output": t.Output}[chain[0]])
	}
	for _, s := range l.Types { // which a session may use
		candidates = append(candidates, s)
	}
	return candidates != nil && !slices.ContainsFunc(candidates, func(s *schema.Schema) bool { return s.Allows(chain[1:]) })
}

var detectors = map[string]string{"pii.regex": detect.PII, "secrets.scan": detect.Secret, "injection.heuristic": detect.Injection}

func (l *loader) guardrails(list *doc.Node, side string) (all []Guardrail) {
	ids := map[string]bool{}
	for _, n := range l.List(list, side) {
		id, ok := l.entry(n, "guardrail", ids, "id", "use", "action")
		if !ok {
			continue
		}
		g := Guardrail{
			ID: id, Use: l.OneOf(n.Get("use"), "use", "pii.regex", "secrets.scan", "injection.heuristic"),
			Action: l.OneOf(n.Get("action"), "action", "redact", "repair", "escalate", "block", "log_only"),
		}
		g.Category = detectors[g.Use]
		if g.Action == "repair" && side == "input" {
			l.Fail(n.Get("action"), "repair is for output; the model did not write the input")
		} else if g.Action == "redact" && g.Category == detect.Injection {
			l.Fail(n.Get("action"), "an injection is never masked; use block or escalate")
		}
		all = append(all, g)
	}
	l.Part = ""
	return all
}

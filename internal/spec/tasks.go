package spec

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/call"
	"github.com/bridle/bridle/internal/doc"
	"github.com/bridle/bridle/internal/expr"
	"github.com/bridle/bridle/internal/jsonv"
	"github.com/bridle/bridle/internal/model"
	"github.com/bridle/bridle/internal/policyset"
	"github.com/bridle/bridle/internal/schema"
)

func (l *loader) task(key, n *doc.Node) {
	l.Part = fmt.Sprintf("task %q", key.Text)
	if !l.Object(n, "a task", "runner", "model", "prompt", "input", "output", "budget", "version", "description") {
		return
	}
	if call.CheckTool("task:"+key.Text) != nil {
		l.Fail(key, "a task's name is ASCII letters, digits or any of _.:/-")
	}
	l.Require(n, "prompt")
	l.OneOf(n.Get("runner"), "runner", "direct")
	l.Text(n.Get("description"), "description")
	t := &Task{Name: key.Text, Model: l.spec.Default, Output: l.schema(n.Get("output"), "output")}
	faults := l.Faults()
	t.Input = l.schema(n.Get("input"), "input")
	if ref := l.Text(n.Get("prompt"), "prompt"); ref != "" && l.Faults() == faults {
		t.Prompt, t.Version = l.prompt(n.Get("prompt"), t.Input)
	}
	t.Version = cmp.Or(l.Label(n.Get("version"), "version"), t.Version)
	if n.Get("model") != nil {
		t.Model = l.model(n.Get("model"), "model")
	}
	if _, live := l.spec.Provider.(*model.OpenAI); live && t.Model.Name == "" {
		l.Fail(n, "model is missing, and models has no default")
	}
	own, all := l.budget(n.Get("budget"), "budget"), l.spec.Budget
	t.Budget = Budget{least(own.USD, all.USD), least(own.Tokens, all.Tokens), least(own.Calls, all.Calls), cmp.Or(own.Deadline, all.Deadline)}
	if all.Deadline != nil && *all.Deadline < *t.Budget.Deadline {
		t.Budget.Deadline = all.Deadline
	}
	l.priced(t.Budget, t.Model, key)
	l.spec.Tasks[t.Name] = t
}

func least(a, b *big.Rat) *big.Rat {
	if a == nil || b != nil && b.Cmp(a) < 0 {
		return b
	}
	return a
}

func (l *loader) priced(b Budget, m Model, at *doc.Node) {
	if b.USD != nil && m.InputPrice == nil {
		l.Fail(at, fmt.Sprintf("max_usd applies, and model %q has no price; add it under models.prices", m.Name))
	}
}

func (l *loader) budget(n *doc.Node, name string) (b Budget) {
	if !l.section(n, name, "max_usd", "max_tokens", "max_model_calls", "deadline") {
		return b
	}
	limit := func(key string) *big.Rat {
		v := l.Amount(n.Get(key), key)
		if v.Kind != jsonv.Number {
			return nil
		}
		if key != "max_usd" && !v.Rat().IsInt() {
			l.Fail(n.Get(key), key+" must be a whole number")
		}
		return v.Rat()
	}
	return Budget{limit("max_usd"), limit("max_tokens"), limit("max_model_calls"), l.duration(n.Get("deadline"), "deadline")}
}

func (l *loader) schema(n *doc.Node, key string) *schema.Schema {
	name := l.Text(n, key)
	if s, registered := l.Types[name]; registered || name == "" || name == "str" {
		return s
	}
	path := name
	if !policyset.IsDocument(name) {
		path = filepath.Join("schemas", name[strings.LastIndex(name, ":")+1:]+".json")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(l.Path), path)
	}
	s, err := schema.Load(path, l.Limits)
	if problems, ok := errors.AsType[doc.Problems](err); ok {
		for _, p := range problems {
			l.Fail(&doc.Node{File: p.File, Line: p.Line, Column: p.Column}, p.Message)
		}
	} else if errors.Is(err, os.ErrNotExist) {
		l.Fail(n, fmt.Sprintf("there is no schema for %s: write %s, or in Go register a type under that name", name, path))
	} else if err != nil {
		l.Fail(n, fmt.Sprintf("schema %s: %v", name, err))
	}
	return s
}

func (l *loader) validation(n *doc.Node) {
	if l.spec.MaxRepairs = 1; !l.section(n, "validation", "max_repairs", "on_failure", "approver", "rules") {
		return
	}
	l.spec.MaxRepairs, l.spec.Approver = l.Int(n.Get("max_repairs"), "max_repairs", 0, 100, 1), l.Text(n.Get("approver"), "approver")
	l.spec.Escalate = l.OneOf(n.Get("on_failure"), "on_failure", "block", "escalate") == "escalate"
	schemasLoaded, ids := l.Faults() == 0, map[string]bool{}
	for _, item := range l.List(n.Get("rules"), "rules") {
		id, ok := l.entry(item, "rule", ids, "id", "when", "message")
		if !ok {
			continue
		}
		r := Rule{ID: id, Message: l.Text(item.Get("message"), "message")}
		if source := l.Text(item.Get("when"), "when"); source != "" {
			var err error
			if r.When, err = expr.CompileRule(source, []string{"output", "input", "task"}, l.Limits); err != nil {
				l.Fail(item.Get("when"), "bad expression: "+err.Error())
			} else if at := slices.IndexFunc(r.When.Reads, l.ruledOut); at >= 0 && schemasLoaded {
				l.Fail(item.Get("when"), fmt.Sprintf("it reads %s, which no task's schema allows; check its spelling", strings.Join(r.When.Reads[at], ".")))
			}
		}
		l.spec.Rules = append(l.spec.Rules, r)
	}
	l.Part = ""
}

// entry checks an element of a list whose elements have ids and all of keys.
func (l *loader) entry(n *doc.Node, sort string, ids map[string]bool, keys ...string) (id string, ok bool) {
	if l.Part = ""; !l.Object(n, "a "+sort, keys...) {
		return "", false
	}
	id = l.Label(n.Get("id"), "id")
	l.Part = fmt.Sprintf("%s %q", sort, id)
	if l.Require(n, keys...); ids[id] && id != "" {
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
		if g.Category = detectors[g.Use]; g.Action == "repair" && side == "input" {
			l.Fail(n.Get("action"), "repair is for output; the model did not write the input")
		} else if g.Action == "redact" && g.Category == detect.Injection {
			l.Fail(n.Get("action"), "an injection is never masked; use block or escalate")
		}
		all = append(all, g)
	}
	l.Part = ""
	return all
}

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

	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/tasks/model"
	"github.com/bridle/bridle/internal/tasks/schema"
)

func (l *loader) task(key, n *doc.Node) {
	l.Part = fmt.Sprintf("task %q", key.Text)
	if !l.Object(n, "a task", "runner", "model", "prompt", "input", "output", "budget", "version", "description", "agents") {
		return
	}
	if call.CheckTool("task:"+key.Text) != nil {
		l.Fail(key, "a task's name is ASCII letters, digits or any of _.:/-")
	}
	l.Require(n, "prompt")
	l.OneOf(n.Get("runner"), "runner", "direct")
	l.Text(n.Get("description"), "description")
	t := &Task{Name: key.Text, Model: l.spec.Default, Output: l.schema(key.Text, n.Get("output"), "output")}
	faults := l.Faults()
	t.Input = l.schema(key.Text, n.Get("input"), "input")
	if ref := l.Text(n.Get("prompt"), "prompt"); ref != "" && l.Faults() == faults {
		l.prompt(n.Get("prompt"), t)
	}
	t.Version = cmp.Or(l.Label(n.Get("version"), "version"), t.Version)
	t.Agents = l.agents(n.Get("agents"))
	if n.Get("model") != nil {
		t.Model = l.model(n.Get("model"), "model")
	}
	if _, live := l.spec.Provider.(*model.Service); live && t.Model.Name == "" {
		l.Fail(n, "model is missing, and models has no default")
	}
	own, all := l.budget(n.Get("budget"), "budget"), l.spec.Budget
	t.Budget = Budget{lower(own.USD, all.USD), lower(own.Tokens, all.Tokens), lower(own.Calls, all.Calls), cmp.Or(own.Deadline, all.Deadline)}
	if all.Deadline != nil && *all.Deadline < *t.Budget.Deadline {
		t.Budget.Deadline = all.Deadline
	}
	l.requirePrice(t.Budget, t.Model, key)
	l.spec.Tasks[t.Name] = t
}

// agents takes a list that is left empty for no agent, so that commenting out its last line does not open the task to all.
func (l *loader) agents(n *doc.Node) (globs []glob.Glob) {
	l.spec.Restricted = l.spec.Restricted || n != nil
	for _, item := range l.List(n, "agents") {
		name := l.Label(item, "an agent")
		if err := call.CheckAgent(name); err != nil && name != "" {
			l.Fail(item, err.Error())
		}
		globs = append(globs, glob.Glob(name))
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}

func lower(a, b *big.Rat) *big.Rat {
	if a == nil || b != nil && b.Cmp(a) < 0 {
		return b
	}
	return a
}

func (l *loader) requirePrice(b Budget, m Model, at *doc.Node) {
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

func (l *loader) schema(task string, n *doc.Node, key string) *schema.Schema {
	name := l.Text(n, key)
	if s, registered := l.Types[name]; registered || name == "" || name == "str" {
		return s
	}
	path := name
	if !policyset.IsDocument(name) && !policyset.IsTests(name) {
		path = filepath.Join("schemas", name[strings.LastIndex(name, ":")+1:]+".json")
		if s, found := l.findType(task, n, key); found {
			return s
		}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(l.Path), path)
	}
	s, err := schema.Load(path, l.files.read, l.Limits, l.patterns)
	if problems, ok := errors.AsType[doc.Problems](err); ok {
		for _, p := range problems {
			l.Fail(&doc.Node{File: p.File, Line: p.Line, Column: p.Column}, p.Message)
		}
	} else if errors.Is(err, os.ErrNotExist) {
		l.Fail(n, fmt.Sprintf("there is no schema for %s: write %s, or in your program register a type under that name", name, path))
	} else if err != nil {
		l.Fail(n, fmt.Sprintf("schema %s: %v", name, err))
	}
	return s
}

func (l *loader) findType(task string, n *doc.Node, key string) (_ *schema.Schema, found bool) {
	if l.FindType == nil {
		return nil, false
	}
	s, found, err := l.FindType(task, key, n.Text)
	if err != nil {
		l.Fail(n, fmt.Sprintf("type %s: %v", n.Text, err))
	}
	return s, found || err != nil
}

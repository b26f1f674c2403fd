// Package spec loads harness.yaml, with its overlay, prompts and schemas. All that can be wrong
// with them is found here, before any model is called.
package spec

import (
	"cmp"
	"math/big"
	"os"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/pattern"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/tasks/model"
	"github.com/bridle/bridle/internal/tasks/schema"
)

// A Spec never changes, so it is safe for concurrent use.
type Spec struct {
	// Name is the agent that its runs belong to.
	Name     string
	Provider model.Provider
	// Default is the model of sessions, and of tasks that name none.
	Default Model
	Tasks   map[string]*Task
	Budget  Budget

	MaxRepairs int
	// Escalate hands a failed run to a person, who holds the role Approver if that is set.
	Escalate bool
	Approver string
	Rules    []Rule

	InputGuards, OutputGuards []Guardrail
	Limits                    intent.Limits
}

// A Task is one typed question.
type Task struct {
	Name, Version string
	Model         Model
	Prompt        Prompt
	// A nil schema is plain text.
	Input, Output *schema.Schema
	// Budget is the tighter of its own and the spec's.
	Budget Budget
}

// A Model has prices in dollars for each token, or nil ones.
type Model struct {
	Name                    string
	InputPrice, OutputPrice *big.Rat
}

// A Budget bounds one run. A nil field is no limit.
type Budget struct {
	USD, Tokens, Calls *big.Rat
	Deadline           *time.Duration
}

// A Rule is broken when it is true.
type Rule struct {
	ID, Message string
	When        *expr.Rule
}

// A Guardrail acts on findings of one of the detectors' categories.
type Guardrail struct{ ID, Use, Category, Action string }

// Config says what to load.
type Config struct {
	Path string
	// Env names an overlay. Empty means BRIDLE_ENV, else HARNESSWEAVER_ENV, else none.
	Env string
	// Types are schemas that a task may name, in place of files.
	Types map[string]*schema.Schema
	// FindType, if not nil, is asked about each other name that is no file's. side is input or output.
	FindType func(task, side, name string) (_ *schema.Schema, found bool, _ error)
	Limits   intent.Limits
}

type loader struct {
	doc.Checker
	Config
	spec     *Spec
	models   *doc.Node
	patterns *pattern.Set
}

// Load reads a spec. If it has faults, the error is a doc.Problems that lists them.
func Load(c Config) (*Spec, error) {
	c.Limits = c.Limits.OrDefault()
	root, err := read(c.Path, c.Limits)
	if err != nil {
		return nil, err
	}
	if env := cmp.Or(c.Env, os.Getenv("BRIDLE_ENV"), os.Getenv("HARNESSWEAVER_ENV")); env != "" {
		overlay, err := readOverlay(c.Path, env, c.Limits)
		if err != nil {
			return nil, err
		}
		root = merge(root, overlay, "")
	}
	l := &loader{Checker: doc.Checker{File: c.Path}, Config: c, patterns: pattern.NewSet(c.Limits)}
	l.spec = &Spec{Tasks: map[string]*Task{}, Limits: c.Limits}
	if l.Object(root, "a spec", "apiVersion", "kind", "metadata", "models", "tasks", "validation", "budgets", "guardrails") {
		l.load(root)
	}
	if err := l.Err(); err != nil {
		return nil, err
	}
	return l.spec, nil
}

func (l *loader) load(root *doc.Node) {
	l.Require(root, "apiVersion", "kind", "metadata", "models")
	l.OneOf(root.Get("apiVersion"), "apiVersion", "bridle/v1", "harnessweaver/v1")
	l.OneOf(root.Get("kind"), "kind", "Harness")
	if n := root.Get("metadata"); l.Object(n, "metadata", "name", "owner", "description") {
		l.Require(n, "name")
		l.Text(n.Get("owner"), "owner")
		l.Text(n.Get("description"), "description")
		l.spec.Name = l.Text(n.Get("name"), "name")
		if err := call.CheckAgent(l.spec.Name); err != nil && l.spec.Name != "" {
			l.Fail(n.Get("name"), "name is the agent's: "+err.Error())
		}
	}
	l.provider(root.Get("models"))
	if n := root.Get("budgets"); l.section(n, "budgets", "per_run") {
		l.spec.Budget = l.budget(n.Get("per_run"), "per_run")
		if l.spec.Default.Name != "" && root.Get("tasks") == nil {
			l.requirePrice(l.spec.Budget, l.spec.Default, n)
		}
	}
	for key, n := range l.Members(root.Get("tasks"), "tasks") {
		l.task(key, n)
	}
	l.Part = ""
	l.validation(root.Get("validation"))
	if n := root.Get("guardrails"); l.section(n, "guardrails", "input", "output") {
		l.spec.InputGuards, l.spec.OutputGuards = l.guardrails(n.Get("input"), "input"), l.guardrails(n.Get("output"), "output")
	}
}

// section is Object for a part that may be left empty.
func (l *loader) section(n *doc.Node, name string, known ...string) bool {
	return n != nil && n.Kind != jsonv.Null && l.Object(n, name, known...)
}

func read(path string, limits intent.Limits) (*doc.Node, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	root, err := doc.ReadOwn(path, f, limits)
	if err == nil {
		root.SetFile(path)
	}
	return root, err
}

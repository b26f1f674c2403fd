// Package spec loads harness.yaml, with its overlay, prompts and schemas. All that can be wrong
// with them is found here, before any model is called.
package spec

import (
	"cmp"
	"math/big"
	"os"
	"path/filepath"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/pattern"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/rules/policyset"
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

	// Restricted says that some task lists its agents. Then one that lists none is for no agent.
	Restricted bool
	// Content is the spec under its overlay, with every file that it names, as canonical JSON. Hash is its hash.
	Content []byte
	Hash    string
}

// Item returns the spec as something that can be proposed.
func (s *Spec) Item() *policyset.Item {
	return &policyset.Item{Kind: intent.TaskSpec, Name: s.Name, Version: s.Hash[:12], Content: s.Content, Hash: s.Hash}
}

// A Task is one typed question.
type Task struct {
	Name, Version string
	Model         Model
	Prompt        Prompt
	// PromptText is the prompt as it was written.
	PromptText string
	// Agents may run it on a server.
	Agents []glob.Glob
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
	files    *files
	spec     *Spec
	models   *doc.Node
	patterns *pattern.Set
}

// Load reads a spec. If it has faults, the error is a doc.Problems that lists them.
func Load(c Config) (*Spec, error) {
	c.Env = cmp.Or(c.Env, os.Getenv("BRIDLE_ENV"), os.Getenv("HARNESSWEAVER_ENV"))
	return LoadExactly(c)
}

// LoadExactly is Load, with an empty Env for no overlay.
func LoadExactly(c Config) (*Spec, error) {
	c.Limits = c.Limits.OrDefault()
	root, err := read(c.Path, c.Limits)
	if err != nil {
		return nil, err
	}
	if c.Env != "" {
		overlay, err := readOverlay(c.Path, c.Env, c.Limits)
		if err != nil {
			return nil, err
		}
		root = merge(root, overlay, "")
	}
	dir, err := filepath.Abs(filepath.Dir(c.Path))
	if err != nil {
		return nil, err
	}
	return load(root, c, &files{dir: dir, used: map[string]string{}, limit: c.Limits.Bytes})
}

// Is reports whether a file says that it is a spec. A pipe is not looked into, since it can be read just once.
func Is(path string, limits intent.Limits) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	root, err := read(path, limits)
	return err == nil && root.Get("kind") != nil && root.Get("kind").Text == "Harness"
}

func load(root *doc.Node, c Config, f *files) (*Spec, error) {
	l := &loader{Checker: doc.Checker{File: c.Path}, Config: c, files: f, patterns: pattern.NewSet(c.Limits)}
	l.spec = &Spec{Tasks: map[string]*Task{}, Limits: c.Limits}
	if l.Object(root, "a spec", "apiVersion", "kind", "metadata", "models", "tasks", "validation", "budgets", "guardrails") {
		l.load(root)
	}
	if err := l.Err(); err != nil {
		return nil, err
	}
	l.pack(root)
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

package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/editor"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/tasks/spec"
)

type policyCmd struct {
	Check     policyCheckCmd   `cmd:"" help:"Report every fault in policies, with its place."`
	Eval      evalCmd          `cmd:"" help:"Try an action policy on requests. It authorizes nothing."`
	Test      policyTestCmd    `cmd:"" help:"Run the test cases beside policies, or try a policy on a coding agent's transcripts."`
	Diff      diffCmd          `cmd:"" help:"Compare two versions: which past calls would flip, and whether it widens. Exit 0 if it does not."`
	Suggest   suggestCmd       `cmd:"" help:"Draft a guard policy that allows the calls which were seen, and little else."`
	Schema    policySchemaCmd  `cmd:"" help:"Print the JSON Schema of a kind of file, for editors."`
	Propose   proposeCmd       `cmd:"" help:"Propose a policy, a connector, a task spec or a person, for another admin to approve."`
	Retire    retireCmd        `cmd:"" help:"Propose to end an agent, a policy, a connector or a task spec."`
	Reinstate reinstateCmd     `cmd:"" help:"Propose to let a retired agent have keys again."`
	Pending   pendingCmd       `cmd:"" help:"List proposed changes, or show one."`
	Approve   approveChangeCmd `cmd:"" help:"Sign another admin's change, which puts it in effect."`
	Reject    rejectChangeCmd  `cmd:"" help:"Sign the rejection of a change."`
	Verify    policyVerifyCmd  `cmd:"" help:"Check that a folder's files are what was approved, for CI."`
}

type policyCheckCmd struct {
	Paths []string `arg:"" optional:"" sep:"none" name:"path" complete:"files" help:"Policy files, or folders of .yaml, .yml and .json files. Default: standard input."`
}

type checkResult struct {
	File     string        `json:"file"`
	OK       bool          `json:"ok"`
	Digest   string        `json:"digest,omitzero"`
	Errors   []doc.Problem `json:"errors"`
	Warnings []doc.Problem `json:"warnings"`
}

func (c *policyCheckCmd) Run(a *app) error {
	var status exit
	checked := 0
	roles := sync.OnceValues(a.roles)
	for file := range files(c.Paths) {
		if file.found && !policyset.IsDocument(file.path) && file.err == nil {
			continue
		}
		if policyset.IsTests(file.path) && file.err == nil {
			a.notef("%s: skipped, since it is named as test cases are; run `bridle policy test`", nameOf(file.path))
			continue
		}
		checked++
		status = max(status, c.check(a, file, roles))
	}
	if checked == 0 {
		return errors.New("there is no .yaml, .yml or .json file, test files aside, in " + strings.Join(c.Paths, ", "))
	}
	return status.orNil()
}

func (*policyCheckCmd) check(a *app, f file, roles guard.Roles) (status exit) {
	result := checkResult{File: nameOf(f.path)}
	var p *policyset.Item
	err := f.err
	if err == nil {
		p, err = a.lint(f.path, roles)
	}
	result.Errors = problemsOf(result.File, err)
	if _, faulty := errors.AsType[doc.Problems](err); faulty {
		status = exitFailed
	} else if err != nil {
		status = exitUnusable
	} else {
		result.OK, result.Digest, result.Warnings = true, p.Hash, p.Warnings
	}
	asJSON(a, result)
	if !a.JSON {
		a.warnAs("", result.Errors)
		a.warn(result.Warnings)
	}
	if result.OK && p.Guard != nil {
		a.line("%s: ok (agent %s, %s, %s)", result.File, p.Guard.Agent,
			words.Count(len(p.Guard.Rules), "rule"), words.Count(len(p.Guard.AllBudgets()), "budget"))
	} else if result.OK {
		a.line("%s: ok (%s %s %s)", result.File, p.Kind, p.Name, p.Version)
	}
	return status
}

// lint is readItem with the warnings that take too long for every load.
func (a *app) lint(path string, roles guard.Roles) (*policyset.Item, error) {
	if a.holdsAdditions(path) {
		return a.checkAdditions(path)
	}
	if spec.Is(path, a.limits()) {
		s, err := spec.Load(spec.Config{Path: path, Limits: a.limits()})
		if err != nil {
			return nil, err
		}
		return s.Item(), nil
	}
	in, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	defer in.Close()
	var text bytes.Buffer
	it, err := policyset.Read(nameOf(path), io.TeeReader(in, &text), "", a.limits())
	if err != nil || it.Guard == nil {
		return it, err
	}
	root, err := doc.ReadOwn(nameOf(path), &text, a.limits())
	if err == nil {
		it.Warnings = append(it.Warnings, it.Guard.Lint(nameOf(path), root, roles)...)
	}
	return it, err
}

// roles is a guard.Roles. It makes no store, and a store that is not to be had fails nothing.
func (a *app) roles() (held []string, known bool) {
	ctx, cancel := context.WithTimeout(a.ctx, 5*time.Second)
	defer cancel()
	var all []intent.Identity
	s, err := a.reader()
	if err == nil {
		all, err = s.Identities(ctx)
	}
	named := a.Server != "" || a.Data != "" || a.Database != ""
	if err != nil && named {
		a.notef("Approvers' roles were not checked: %s", err)
	}
	for _, who := range all {
		if who.Holder == intent.Human {
			held, known = append(held, who.Roles...), true
		}
	}
	return held, known || named && err == nil
}

type evalCmd struct {
	File     string `arg:"" complete:"files" help:"An action policy."`
	Requests string `arg:"" optional:"" complete:"files" help:"One request to a line, with target, parameters, signals and assumeApproved. Default: standard input."`
}

type evalResult struct {
	Action string `json:"action"`
	Rule   string `json:"rule,omitzero"`
	Reason string `json:"reason"`
	Code   string `json:"code,omitzero"`
	Error  string `json:"error,omitzero"`
}

func (c *evalCmd) Run(a *app) error {
	it, err := a.readItem(c.File)
	if err != nil {
		return err
	}
	if it.Action == nil {
		return errors.New(nameOf(c.File) + " has no policyId, so it is no action policy; try a guard policy with `bridle guard --dry-run`")
	}
	in, err := open(c.Requests)
	if err != nil {
		return err
	}
	defer in.Close()
	var status exit
	for line, err := range textio.Lines(in, a.limits().Bytes) {
		if err != nil {
			return err
		}
		result, err := evaluate(it.Action, line, a.limits())
		out := evalResult{Action: "reject", Rule: result.Rule, Reason: result.Reason, Code: result.Code}
		if err != nil {
			out.Error = fmt.Sprintf("line %d: %v", line.Number, err)
			out.Code, out.Reason, status = intent.CodeBadInput, out.Error, exitUnusable
		} else if result.Approved {
			out.Action = "approve"
		}
		asJSON(a, out)
		a.line("%5d  %-7s  %s: %s", line.Number, out.Action, cmp.Or(out.Rule, out.Code), out.Reason)
		if err := a.flush(); err != nil {
			return err
		}
	}
	return status.orNil()
}

func evaluate(p *action.Policy, line textio.Line, limits intent.Limits) (action.Result, error) {
	v, err := call.ParseLine(line, limits)
	if err != nil {
		return action.Result{}, err
	}
	t, err := call.DecodeTrial(v)
	if err != nil {
		return action.Result{}, err
	}
	assumed, err := p.Assume(t.AssumeApproved)
	if err != nil {
		return action.Result{}, err
	}
	return p.Evaluate(action.Input{Target: t.Target, Parameters: t.Parameters, Signals: t.Signals}, assumed), nil
}

type policyTestCmd struct {
	Paths    []string `arg:"" optional:"" sep:"none" name:"path" complete:"files" help:"Policies, test files such as guard.test.yaml, or folders. Default: this folder."`
	Policies string   `env:"BRIDLE_POLICIES" placeholder:"DIR" help:"A folder of the action policies and connectors that tools are bound to."`
	TranscriptsFlag
	Since moment `placeholder:"TIME" help:"With --transcripts, just the calls from this date, time or age. Default for a host: 7d."`
}

type testResult struct {
	File   string `json:"file"`
	Policy string `json:"policy,omitzero"`
	OK     bool   `json:"ok"`
	intent.TestReport
	Errors []doc.Problem `json:"errors"`
}

func (c *policyTestCmd) Run(a *app) error {
	others, err := a.readFolder(c.Policies)
	if err != nil {
		return err
	}
	if c.Transcripts != nil {
		return c.tryTranscripts(a, others)
	} else if !c.Since.IsZero() {
		return errors.New("--since is for transcripts; give --transcripts too")
	}
	if len(c.Paths) == 0 {
		c.Paths = []string{"."}
	}
	var status exit
	done := map[string]bool{}
	for _, path := range c.Paths {
		found, err := testFiles(path)
		if err != nil {
			status = max(status, a.showTests(testResult{File: nameOf(path)}, err))
		}
		for _, file := range found {
			if !done[filepath.Clean(file)] {
				done[filepath.Clean(file)] = true
				result := testResult{File: nameOf(file)}
				err := a.runTests(file, others, &result)
				status = max(status, a.showTests(result, err))
			}
		}
	}
	return status.orNil()
}

// testFiles returns at least one file, or an error.
func testFiles(path string) (found []string, _ error) {
	if isStdin(path) {
		return nil, errors.New("tests are found by their file's name, so they cannot be standard input")
	}
	for f := range files([]string{path}) {
		inner, _ := filepath.Rel(path, f.path)
		foreign := f.found && slices.ContainsFunc(strings.Split(inner, string(filepath.Separator)), func(name string) bool {
			return name == "node_modules" || strings.HasPrefix(name, ".") && name != "."
		})
		switch {
		case foreign:
		case f.err != nil:
			return nil, f.err
		case policyset.IsTests(f.path):
			found = append(found, f.path)
		case !f.found:
			tests, err := policyset.TestsOf(path)
			if err == nil && tests == "" {
				err = fmt.Errorf("there is no test file beside it; write its cases in %s.test.yaml", strings.TrimSuffix(path, filepath.Ext(path)))
			}
			if err != nil {
				return nil, err
			}
			return []string{tests}, nil
		}
	}
	if found == nil {
		return nil, errors.New("there is no test file in this folder; the cases of guard.yaml go beside it, in guard.test.yaml")
	}
	return found, nil
}

func (a *app) runTests(file string, others []*policyset.Item, result *testResult) error {
	policy, err := policyset.Tested(file)
	if err != nil {
		return err
	}
	result.Policy = nameOf(policy)
	it, err := a.readItem(policy)
	if err != nil {
		return err
	}
	suite, err := a.readSuite(file, it)
	if err == nil {
		result.TestReport, err = suite.Run(replay.Player(a.ctx, others))
	}
	return err
}

// showTests prints the results of a file's cases, or the error that kept them from running.
func (a *app) showTests(r testResult, err error) exit {
	r.OK = err == nil && r.Failed == 0
	r.Errors = problemsOf(r.File, err)
	asJSON(a, r)
	if r.Errors != nil {
		for _, p := range r.Errors {
			a.aside("%s", p)
		}
		return exitUnusable
	}
	for _, c := range r.Cases {
		if !c.OK {
			a.line("%s:%d: FAIL %s", r.File, c.Line, c.Name)
			a.failure(c)
		}
	}
	a.line("%s: %d passed, %d failed", r.File, r.Passed, r.Failed)
	a.unreached(r.TestReport)
	if !r.OK {
		return exitFailed
	}
	return 0
}

type policySchemaCmd struct {
	Kind string `arg:"" enum:"${schemaKinds}" help:"One of ${enum}."`
}

func (c *policySchemaCmd) Run(a *app) error {
	text, err := editor.Schema(c.Kind)
	a.text(string(text))
	return err
}

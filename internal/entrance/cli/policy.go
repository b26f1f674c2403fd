package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
)

type policyCmd struct {
	Check   policyCheckCmd   `cmd:"" help:"Report every fault in policies, with its place."`
	Eval    evalCmd          `cmd:"" help:"Try an action policy on requests. It authorizes nothing."`
	Test    policyTestCmd    `cmd:"" help:"Run the test cases beside policies, and list the rules that none reaches."`
	Diff    diffCmd          `cmd:"" help:"Compare two versions: which past calls would flip, and whether it widens. Exit 0 if it does not."`
	Suggest suggestCmd       `cmd:"" help:"Draft a guard policy that allows the calls which were seen, and little else."`
	Schema  policySchemaCmd  `cmd:"" help:"Print the JSON Schema of a kind of file, for editors."`
	Propose proposeCmd       `cmd:"" help:"Propose a policy, a connector or a person, for another admin to approve."`
	Pending pendingCmd       `cmd:"" help:"List proposed changes, or show one."`
	Approve approveChangeCmd `cmd:"" help:"Sign another admin's change, which puts it in effect."`
	Reject  rejectChangeCmd  `cmd:"" help:"Sign the rejection of a change."`
	Verify  policyVerifyCmd  `cmd:"" help:"Check that a folder's files are what was approved, for CI."`
}

func (a *app) loadPolicy(path string) (*guard.Policy, error) {
	in, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	defer in.Close()
	return guard.Load(guard.Source{Name: nameOf(path), Text: in, Limits: a.limits()})
}

// readItem loads a file of any kind.
func (a *app) readItem(path string) (*policyset.Item, error) {
	in, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	defer in.Close()
	return policyset.Read(nameOf(path), in, "", a.limits())
}

// loadFiles fills in the policies of an engine that is not governed. Either name may be empty.
func (a *app) loadFiles(c *core.Config, file, dir string) (err error) {
	if file != "" {
		if c.Policy, err = a.loadPolicy(file); err != nil {
			return err
		}
		a.warn(c.Policy.Warnings)
	}
	if dir != "" {
		c.Files, err = policyset.ReadFolder(dir, a.limits())
	}
	return err
}

func (a *app) warn(warnings []doc.Problem) { a.warnAs("warning: ", warnings) }

func (a *app) warnAs(prefix string, problems []doc.Problem) {
	for _, p := range problems {
		p.Message = prefix + p.Message
		a.notef("%s", p)
	}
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
	for file := range files(c.Paths) {
		if file.found && !policyset.IsDocument(file.path) && file.err == nil {
			continue
		}
		if policyset.IsTests(file.path) && file.err == nil {
			a.notef("%s: skipped, since it is named as test cases are; run `bridle policy test`", nameOf(file.path))
			continue
		}
		checked++
		status = max(status, c.check(a, file))
	}
	if checked == 0 {
		return errors.New("there is no .yaml, .yml or .json file, test files aside, in " + strings.Join(c.Paths, ", "))
	}
	return status.orNil()
}

func (*policyCheckCmd) check(a *app, f file) (status exit) {
	result := checkResult{File: nameOf(f.path)}
	var p *policyset.Item
	err := f.err
	if err == nil {
		p, err = a.readItem(f.path)
	}
	if problems, ok := errors.AsType[doc.Problems](err); ok {
		result.Errors, status = problems, exitFailed
	} else if err != nil {
		result.Errors, status = []doc.Problem{{File: result.File, Message: err.Error()}}, exitUnusable
	} else {
		result.OK, result.Digest, result.Warnings = true, p.Hash, p.Warnings
	}
	if a.JSON {
		printJSON(a.printer, result)
		return status
	}
	a.warnAs("", result.Errors)
	switch a.warn(result.Warnings); {
	case !result.OK:
	case p.Guard != nil:
		a.line("%s: ok (agent %s, %s, %s)", result.File, p.Guard.Agent, words.Count(len(p.Guard.Rules), "rule"), words.Count(len(p.Guard.Budgets), "budget"))
	default:
		a.line("%s: ok (%s %s %s)", result.File, p.Kind, p.Name, p.Version)
	}
	return status
}

package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/doc"
	"github.com/bridle/bridle/internal/guard"
)

type policyCmd struct {
	Check policyCheckCmd `cmd:"" help:"Report every fault in policies, with its place."`
}

func (a *app) loadPolicy(path string) (*guard.Policy, error) {
	in, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	defer in.Close()
	return guard.Load(guard.Source{Name: nameOf(path), Text: in, Limits: a.limits()})
}

func (a *app) warn(warnings []doc.Problem) {
	for _, w := range warnings {
		w.Message = "warning: " + w.Message
		a.notef("%s", w)
	}
}

type policyCheckCmd struct {
	Paths []string `arg:"" optional:"" sep:"none" name:"path" help:"Policy files, or folders of .yaml, .yml and .json files. Default: standard input."`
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
		isPolicy := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(file.path)))
		if file.found && !isPolicy && file.err == nil {
			continue
		}
		checked++
		status = max(status, c.check(a, file))
	}
	if checked == 0 {
		return errors.New("there is no .yaml, .yml or .json file in " + strings.Join(c.Paths, ", "))
	}
	return status.orNil()
}

func (*policyCheckCmd) check(a *app, f file) (status exit) {
	result := checkResult{File: nameOf(f.path)}
	var p *guard.Policy
	err := f.err
	if err == nil {
		p, err = a.loadPolicy(f.path)
	}
	if problems, ok := errors.AsType[doc.Problems](err); ok {
		result.Errors, status = problems, exitFailed
	} else if err != nil {
		result.Errors, status = []doc.Problem{{File: result.File, Message: err.Error()}}, exitUnusable
	} else {
		result.OK, result.Digest, result.Warnings = true, p.Digest, p.Warnings
	}
	if a.JSON {
		printJSON(a.printer, result)
		return status
	}
	for _, problem := range result.Errors {
		a.notef("%s", problem)
	}
	if a.warn(result.Warnings); result.OK {
		a.line("%s: ok (agent %s, %s, %s)", result.File, p.Agent, count(len(p.Rules), "rule"), count(len(p.Budgets), "budget"))
	}
	return status
}

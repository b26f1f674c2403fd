package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/evidence/cases"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/rules/policyset"
)

type policyTestCmd struct {
	Paths    []string `arg:"" optional:"" sep:"none" name:"path" complete:"files" help:"Policies, test files such as guard.test.yaml, or folders. Default: this folder."`
	Policies string   `env:"BRIDLE_POLICIES" placeholder:"DIR" help:"A folder of the action policies and connectors that tools are bound to."`
}

type testResult struct {
	File   string `json:"file"`
	Policy string `json:"policy,omitzero"`
	OK     bool   `json:"ok"`
	intent.TestReport
	Errors []doc.Problem `json:"errors"`
}

func (c *policyTestCmd) Run(a *app) error {
	var config core.Config
	if err := a.loadFiles(&config, "", c.Policies); err != nil {
		return err
	}
	if len(c.Paths) == 0 {
		c.Paths = []string{"."}
	}
	var status exit
	done := map[string]bool{}
	for _, path := range c.Paths {
		found, err := testFiles(path)
		if err != nil {
			status = max(status, a.showTests(testResult{File: nameOf(path), Errors: problemsOf(path, err)}))
		}
		for _, file := range found {
			if !done[filepath.Clean(file)] {
				status, done[filepath.Clean(file)] = max(status, a.showTests(a.test(file, config.Files))), true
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

func problemsOf(path string, err error) []doc.Problem {
	if problems, ok := errors.AsType[doc.Problems](err); ok {
		return problems
	}
	return []doc.Problem{{File: nameOf(path), Message: err.Error()}}
}

func (a *app) test(file string, others []*policyset.Item) testResult {
	result := testResult{File: nameOf(file)}
	err := func() error {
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
	}()
	if result.OK = err == nil && result.Failed == 0; err != nil {
		result.Errors = problemsOf(file, err)
	}
	return result
}

func (a *app) readSuite(file string, policy *policyset.Item) (*cases.Suite, error) {
	in, err := open(file)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return cases.Load(nameOf(file), in, policy, a.limits())
}

func (a *app) showTests(r testResult) exit {
	switch {
	case a.JSON:
		printJSON(a.printer, r)
	case r.Errors != nil:
		a.warnAs("", r.Errors)
	default:
		for _, c := range r.Cases {
			if !c.OK {
				a.line("%s:%d: FAIL %s", r.File, c.Line, c.Name)
				a.failure(c)
			}
		}
		a.line("%s: %d passed, %d failed", r.File, r.Passed, r.Failed)
		a.unreached(r.TestReport)
	}
	if r.Errors != nil {
		return exitUnusable
	} else if !r.OK {
		return exitFailed
	}
	return 0
}

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/bridle/bridle/internal/testkit"
	"github.com/bridle/bridle/playground/internal/trial"
)

// scratch lasts for all the tests, which share one binary.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "playground"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	m.Run()
}

func goRun(args ...string) error {
	testkit.WatchSources("..")
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("go %s: %w\n%s", args[0], err, out)
	}
	return nil
}

var binary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(scratch, "bridle.exe")
	return path, goRun("build", "-o", path, "../cmd/bridle")
})

type texts struct{ policy, call string }

type output struct{ stdout, stderr string }

var dryRuns = map[texts]output{}

// dryRun returns what the binary prints. Its project lies in its home folder, as the playground's does.
func dryRun(t *testing.T, in texts) output {
	t.Helper()
	if out, ok := dryRuns[in]; ok {
		return out
	}
	path, err := binary()
	testkit.Must(t, err)
	home := testkit.Folder(t, map[string]string{"project/policy": in.policy, "project/.git/HEAD": ""})
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), path, "guard", "--dry-run", "--json", "--policy", "policy")
	cmd.Dir, cmd.Env = filepath.Join(home, "project"), []string{"HOME=" + home, "USERPROFILE=" + home}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(strings.ReplaceAll(in.call, "\n", " ")), &stdout, &stderr
	if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() != 2 {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	dryRuns[in] = output{strings.TrimSpace(stdout.String()), stderr.String()}
	return dryRuns[in]
}

// sections returns the files of archives, two by two.
func sections(t *testing.T, pattern string) (all [][]txtar.File) {
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		testkit.Must(t, err)
		all = slices.AppendSeq(all, slices.Chunk(archive.Files, 2))
	}
	return all
}

// A pair has the texts that its answer must hold, which show that it reaches what it is meant to.
type pair struct {
	texts
	holds []string
}

const ownPairs, guardPairs = "testdata/pairs.txtar", "../internal/rules/guard/testdata/decide/*.txtar"

func pairs(t *testing.T, pattern string) (all []pair) {
	for _, files := range sections(t, pattern) {
		for line := range strings.Lines(strings.ReplaceAll(string(files[1].Data), "$TOKEN", testkit.Token())) {
			parts := strings.Split(strings.TrimSpace(line), " => ")
			action, call, _ := strings.Cut(parts[0], " ")
			all = append(all, pair{texts{string(files[0].Data), call}, append(parts[1:], `"`+action+`"`)})
		}
	}
	return all
}

func TestAnswersAreTheBinarys(t *testing.T) {
	for _, p := range pairs(t, ownPairs) {
		got := trial.Run(p.policy, p.call).Answer
		if slices.ContainsFunc(p.holds, func(text string) bool { return !strings.Contains(got, text) }) {
			t.Errorf("%s\ngot %s\nwant it to hold %q", p.call, got, p.holds)
		}
	}
	for _, p := range slices.Concat(pairs(t, ownPairs), pairs(t, guardPairs)) {
		if got, want := trial.Run(p.policy, p.call).Answer, dryRun(t, p.texts).stdout; got != want || got == "" {
			t.Errorf("%s\n got %s\nwant %s", p.call, got, want)
		}
	}
}

func TestPolicyErrorsAreTheBinarys(t *testing.T) {
	for _, files := range sections(t, "../internal/rules/guard/testdata/refuse/*.txtar") {
		in := texts{string(files[0].Data), `{"tool":"t"}`}
		report, want := trial.Run(in.policy, in.call), dryRun(t, in).stderr
		var got []string
		for _, p := range report.Problems {
			if !p.Warning {
				got = append(got, fmt.Sprintf("%s:%d:%d: %s\n", p.In, p.Line, p.Column, p.Message))
			}
		}
		if report.Answer != "" || got == nil || strings.Join(got, "") != want {
			t.Errorf("%s: got %s\n%swant\n%s", files[0].Name, report.Answer, strings.Join(got, ""), want)
		}
	}
}

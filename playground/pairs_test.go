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

type texts struct{ policy, session string }

type output struct{ stdout, stderr string }

var dryRuns = map[texts]output{}

// oneToALine joins the lines of steps that are indented over several.
var oneToALine = strings.NewReplacer("\n ", " ", "\n}", "}")

// answers returns the playground's, as the binary would print them.
func answers(in texts) string {
	var lines []string
	for _, step := range trial.Run(in.policy, in.session).Steps {
		lines = append(lines, step.Answer)
	}
	return strings.Join(lines, "\n")
}

// dryRun returns what the binary prints.
func dryRun(t *testing.T, in texts) output {
	t.Helper()
	if out, ok := dryRuns[in]; ok {
		return out
	}
	dryRuns[in] = bridle(t, in, "guard", "--dry-run", "--json", "--policy", "policy")
	return dryRuns[in]
}

// bridle runs the binary in a project that lies in its home folder, as the playground's does.
func bridle(t *testing.T, in texts, args ...string) output {
	t.Helper()
	path, err := binary()
	testkit.Must(t, err)
	home := testkit.Folder(t, map[string]string{"project/policy": in.policy, "project/.git/HEAD": ""})
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Dir, cmd.Env = filepath.Join(home, "project"), []string{"HOME=" + home, "USERPROFILE=" + home}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(oneToALine.Replace(in.session)), &stdout, &stderr
	if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() != 2 {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return output{strings.TrimSpace(stdout.String()), stderr.String()}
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
		got := answers(p.texts)
		if slices.ContainsFunc(p.holds, func(text string) bool { return !strings.Contains(got, text) }) {
			t.Errorf("%s\ngot %s\nwant it to hold %q", p.session, got, p.holds)
		}
	}
	for _, p := range slices.Concat(pairs(t, ownPairs), pairs(t, guardPairs)) {
		if got, want := answers(p.texts), dryRun(t, p.texts).stdout; got != want || got == "" {
			t.Errorf("%s\n got %s\nwant %s", p.session, got, want)
		}
	}
}

func TestPolicyErrorsAreTheBinarys(t *testing.T) {
	for _, files := range sections(t, "../internal/rules/guard/testdata/refuse/*.txtar") {
		in := texts{string(files[0].Data), `{"tool":"t"}`}
		report, want := trial.Run(in.policy, in.session), dryRun(t, in).stderr
		var got []string
		for _, p := range report.Problems {
			if !p.Warning {
				got = append(got, fmt.Sprintf("%s:%d:%d: %s\n", p.In, p.Line, p.Column, p.Message))
			}
		}
		if report.Steps != nil || got == nil || strings.Join(got, "") != want {
			t.Errorf("%s: got %v\n%swant\n%s", files[0].Name, report.Steps, strings.Join(got, ""), want)
		}
	}
}

func TestWarningsAreThoseOfPolicyCheck(t *testing.T) {
	in := texts{policy: `{holdAbove: 101, tools: {order.refund: {}}, allow: [{tool: a}], hold: [{tool: a}, {tool: order.refnud, when: {n: "> 1"}}]}`}
	said := bridle(t, in, "policy", "check", "policy")
	want, got := said.stdout+said.stderr, trial.Run(in.policy, "").Problems
	if len(got) != 4 || strings.Count(want, "policy:1:") != 4 {
		t.Fatalf("got %v, want four warnings:\n%s", got, want)
	}
	for _, p := range got {
		if !p.Warning || !strings.Contains(strings.ReplaceAll(want, "warning: ", ""), p.Message) {
			t.Errorf("%v is not among\n%s", p, want)
		}
	}
}

package scenarios

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/testkit"
)

// install puts each packed client outside the checkout, beside a copy of its tests.
func install() {
	checkout := func(pattern string) string {
		found, _ := filepath.Glob(filepath.Join("..", pattern))
		if len(found) != 1 {
			panic("run .ci/clients, which makes " + pattern)
		}
		path, _ := filepath.Abs(found[0])
		return path
	}
	ts, py := filepath.Join(installed, "typescript"), filepath.Join(installed, "python")
	if err := errors.Join(
		os.CopyFS(ts, os.DirFS("../typescript/test")),
		os.WriteFile(filepath.Join(ts, "package.json"), []byte(`{"type":"module"}`), 0o600),
		os.CopyFS(filepath.Join(py, "tests"), os.DirFS("../python/tests")),
		os.CopyFS(filepath.Join(ts, "examples/expenses"), os.DirFS("../../examples/expenses")),
		os.CopyFS(filepath.Join(py, "examples/expenses"), os.DirFS("../../examples/expenses")),
	); err != nil {
		panic(err)
	}
	modules := checkout("typescript/node_modules")
	prepare(ts, "npm", "install", "--offline", "--no-audit", checkout("typescript/*.tgz"))
	prepare(ts, "ln", "-s", modules+"/ai", modules+"/zod", modules+"/@types", "node_modules")
	prepare(ts, modules+"/.bin/tsc") // This checks the tests against the tarball's declarations.
	prepare(py, *python, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
	prepare(py, filepath.Join(py, "venv/bin/python"), "-m", "pip", "install", "--no-index", checkout("python/dist/*.whl"))
}

// interpreter runs Node or Python in the folder where its client is installed.
func interpreter(t *testing.T, language string, args ...string) *exec.Cmd {
	dir := filepath.Join(installed, language)
	cmd := exec.CommandContext(t.Context(), map[string]string{"typescript": "node", "python": filepath.Join(dir, "venv/bin/python")}[language], args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+t.TempDir(), "XDG_STATE_HOME=", "SSH_AUTH_SOCK=", "BRIDLE_BINARY="+binary)
	return cmd
}

// TestInstalled runs each package's own tests, and the examples in the docs, with a server at hand.
func TestInstalled(t *testing.T) {
	if installed == "" {
		t.Skip(".ci/clients runs this")
	}
	files, err := filepath.Glob(filepath.Join(installed, "typescript/out/*.test.js"))
	if files == nil {
		t.Fatal("the TypeScript tests are not compiled", err)
	}
	for language, suite := range map[string][]string{"typescript": append([]string{"--test", "--test-reporter=spec"}, files...), "python": {"-m", "pytest", "-q", "tests"}} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			run := func(args ...string) string {
				cmd := interpreter(t, language, args...)
				cmd.Env = append(cmd.Env, "BRIDLE_SERVER="+s.url, "BRIDLE_API_KEY="+s.apiKeys["agent"])
				for person, key := range s.sshKeys {
					cmd.Env = append(cmd.Env, strings.ToUpper(person)+"_API_KEY="+s.apiKeys[person], strings.ToUpper(person)+"_SSH_KEY="+key)
				}
				return output(t, cmd)
			}
			examples(t, language, run)
			t.Log(run(suite...))
		})
	}
}

// examples runs each block of a language in the docs, which must print what its "prints:" comments say.
func examples(t *testing.T, language string, run func(...string) string) {
	fence, extension := "js", ".mjs"
	if language == "python" {
		fence, extension = "python", ".py"
	}
	for _, page := range []string{"../" + language + "/README.md", "../../docs/clients.md"} {
		text, err := os.ReadFile(page)
		testkit.Must(t, err)
		blocks := regexp.MustCompile("(?s)```"+fence+"\n(.*?)```").FindAllSubmatch(text, -1)
		if blocks == nil {
			t.Errorf("%s has no example", page)
		}
		for i, block := range blocks {
			file, want := filepath.Join(installed, language, fmt.Sprint("example", i, extension)), ""
			testkit.Must(t, os.WriteFile(file, block[1], 0o600))
			for _, line := range regexp.MustCompile("prints: (.*\n)").FindAllSubmatch(block[1], -1) {
				want += string(line[1])
			}
			if got := run(file); got != want {
				t.Errorf("example %d of %s printed\n%sand not\n%s", i+1, page, got, want)
			}
		}
	}
}

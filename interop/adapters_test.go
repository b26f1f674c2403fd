package interop

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestTypeScriptAdapters compiles the client and its adapters' tests, which checks their types, and runs them.
func TestTypeScriptAdapters(t *testing.T) {
	_, err := os.Stat("node_modules/ai")
	needs(t, "`npm ci` in interop", err)
	inJail(t, func(j *jail) {
		j.copy("../clients/typescript/package.json", ".") // So the tests import the client by its name.
		j.copy("../clients/typescript/tsconfig.json", ".")
		j.copy("../clients/typescript/src/*", "src")
		j.copy("adapters/typescript/*", "test")
		j.run("ln", "-s", j.dir+"/interop/node_modules", ".")
		examples, want := docExamples(j, "ts", "test/example%d.ts", "guard(")
		j.run("node_modules/.bin/tsc")
		j.run("node_modules/.bin/tsc", "-p", "test")
		j.serveAgents()
		j.Log(j.run("node", "--test-reporter=dot", "test/out/all.js"))
		var imports strings.Builder
		for _, file := range examples {
			fmt.Fprintf(&imports, "await import('./test/out/%s.js');", strings.TrimSuffix(filepath.Base(file), ".ts"))
		}
		if got := j.run("node", "--input-type=module", "-e", imports.String()); got != want {
			j.Errorf("the examples printed\n%sand not\n%s", got, want)
		}
	})
}

// importedBy has what the examples for each environment import.
var importedBy = map[string]string{"openai-agents": "bridle_client.openai_agents", "langgraph": "bridle_client.lang"}

func TestPythonAdapters(t *testing.T) {
	pinned, err := os.ReadFile("adapters/python/frameworks.txt")
	must(t, err)
	cache, err := os.UserCacheDir()
	must(t, err)
	for line := range strings.Lines(string(pinned)) {
		words := strings.Fields(strings.ReplaceAll(line, "=", " ")) // names and versions in turn
		name := words[0]
		t.Run(name, func(t *testing.T) {
			prefix := filepath.Join(cache, "bridle-ci", strings.Join(words, "-"))
			_, err := os.Stat(prefix)
			needs(t, ".ci/frameworks to have run", err)
			inJail(t, func(j *jail) {
				must(j.T, os.Mkdir(j.dir+"/python", 0o755))
				must(j.T, exec.Command("mount", "--bind", prefix, j.dir+"/python").Run())
				j.copy("../clients/python/src/bridle_client/*.py", "bridle_client")
				j.copy("adapters/python/*.py", ".")
				module := strings.ReplaceAll(name, "-", "_")
				j.env = append(j.env, "PYTHONPYCACHEPREFIX="+j.home+"/tmp", "FRAMEWORK="+module)
				j.serveAgents()
				j.Log(j.run(j.dir+"/python/bin/python", "-m", "unittest", "test_"+module))
				examples, want := docExamples(j, "python", "example%d.py", importedBy[name])
				imports := "import " + strings.ReplaceAll(strings.Join(examples, ", "), ".py", "")
				if got := j.run(j.dir+"/python/bin/python", "-c", imports); got != want {
					j.Errorf("the examples printed\n%sand not\n%s", got, want)
				}
			})
		})
	}
}

// copy gives the jail's user the files that match a pattern.
func (j *jail) copy(pattern, folder string) {
	files, err := filepath.Glob(pattern)
	must(j.T, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(j.T, err)
		j.write(filepath.Join(folder, filepath.Base(file)), string(text))
	}
}

// serveAgents starts a server with an agent and a person in finance, and names all three in the jail's environment.
func (j *jail) serveAgents() {
	j.copy("adapters/guard.yaml", ".")
	j.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "lead")
	enrol := func(words ...string) string {
		key, err := j.command(append([]string{"bridle", "--data", "data", "keys", "add"}, words...)...).Output()
		must(j.T, err)
		return strings.TrimSpace(string(key))
	}
	agent, lead := enrol("shop-support", "--agent"), enrol("lead", "--human", "--role", "finance", "--ssh-key", "lead.pub")
	serve := j.command("bridle", "serve", "--json", "--data", "data", "--dev", "--policy", "guard.yaml", "--listen", "127.0.0.1:0")
	greeting, err := serve.StdoutPipe()
	must(j.T, err)
	must(j.T, serve.Start())
	j.Cleanup(func() { _ = serve.Wait() })
	var said struct{ URL string }
	must(j.T, json.NewDecoder(greeting).Decode(&said))
	j.env = append(j.env, "BRIDLE_SERVER="+said.URL, "BRIDLE_API_KEY="+agent, "LEAD_API_KEY="+lead, "LEAD_SSH_KEY=lead")
}

// docExamples writes out the adapters' examples that are in a language and hold a text. It returns the
// files, and what their "prints:" comments say.
func docExamples(j *jail, language, format, holding string) (files []string, prints string) {
	page, err := os.ReadFile("../docs/adapters.md")
	must(j.T, err)
	for i, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		if !strings.Contains(block[1], holding) {
			continue
		}
		files = append(files, fmt.Sprintf(format, i))
		j.write(files[len(files)-1], block[1])
		for _, line := range regexp.MustCompile("prints: (.*\n)").FindAllStringSubmatch(block[1], -1) {
			prints += line[1]
		}
	}
	if prints == "" {
		j.Fatal("docs/adapters.md has no example in", language, "with", holding)
	}
	return files, prints
}

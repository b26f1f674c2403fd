package local_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/testkit"
)

func TestFacts(t *testing.T) {
	testkit.Program(t, "git")
	m := machine(t)
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("TMPDIR", m.Home)
	m.Server = "http://localhost:9000"
	for name := range strings.FieldsSeq("dist/a.js build/a.js build/kept.js lib/a.js certs/a.key certs/b.txt .gitignore") {
		testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(m.Root, name)), 0o700))
		testkit.Must(t, os.WriteFile(filepath.Join(m.Root, name), []byte("dist/\nbuild/\n"), 0o600))
	}
	for _, words := range []string{"init -q", "add -f build/kept.js"} {
		testkit.Must(t, exec.CommandContext(t.Context(), "git", append([]string{"-C", m.Root}, strings.Fields(words)...)...).Run())
	}
	host := m.Describe("Bash", command("rm -r dist/* build lib out; git checkout src; git checkout topic; cat c*/*; ls src/* $TMPDIR"), m.Root, nil)
	for name, pair := range map[string][2][]string{
		"ignored": {host.Ignored, {"dist"}},
		"missing": {host.Missing, {"out", "topic"}},
		"matches": {host.Matches, {"certs/a.key", "certs/b.txt", ".claude/settings.json", "dist/a.js"}},
	} {
		for i, want := range pair[1] {
			pair[1][i] = filepath.Join(m.Root, want)
		}
		if !slices.Equal(pair[0], pair[1]) {
			t.Errorf("%s: got %q, want %q", name, pair[0], pair[1])
		}
	}
	if ports := m.Describe("Bash", command("curl localhost"), m.Root, nil).Ports; host.Ports != nil || !slices.Equal(ports, []string{"9000"}) {
		t.Errorf("got the ports %q with no request, and %q with one", host.Ports, ports)
	}
	if host.Temp != m.Home {
		t.Errorf("got the temporary folder %q", host.Temp)
	}
}

func TestWhatIsReadableMayBeReadAndCommitted(t *testing.T) {
	m := machine(t)
	m.Readable = m.Protected[:1]
	for text, want := range map[string]bool{
		"cat guard.yaml": false, "git add guard.yaml && git commit -m x guard.yaml": false, "cp guard.yaml /tmp/a; sed -n 1p < guard.yaml": false,
		"ls ~/.state/bridle": false, "cat ~/.state/bridle/app/bridle.key": true, "cp a guard.yaml": true, "git diff --output=guard.yaml": true,
		"git checkout main guard.yaml": true, "sed -i s/a/b/ guard.yaml": true, "f=guard; touch $f.yaml": true, "prettier -w guard.yaml": true,
		"grep -r x ~/.state": true, "cp -r ~/.state /tmp/a": true, "grep -r x ~/bin .": false,
		"find . -fprint guard.yaml": true, `python -c 'open("guard.yaml", "w")'`: true, "sort -o guard.yaml a": true,
	} {
		if veto := m.Describe("Bash", command(text), m.Root, nil).Veto; (veto != "") != want {
			t.Errorf("%s: got the veto %q", text, veto)
		}
	}
	if m.Describe("Grep", parse(t, `{"path":"~/.state"}`), m.Root, nil).Veto == "" {
		t.Error("a search of the state's parent has no veto")
	}
	for tool, want := range map[string]bool{"Read": false, "read_file": false, "Edit": true, "read_and_delete": true} {
		if veto := m.Describe(tool, parse(t, `{"path":"guard.yaml"}`), m.Root, nil).Veto; (veto != "") != want {
			t.Errorf("%s: got the veto %q", tool, veto)
		}
	}
}

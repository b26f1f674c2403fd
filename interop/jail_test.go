package interop

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// A jail is where a real coding agent runs. It has loopback for its only network, and its programs have no privileges,
// a new home and none of this machine's environment. A host does run what its model asks for, so scripts stay harmless.
type jail struct {
	*testing.T
	// dir holds the rest. modules are the hosts' npm packages.
	dir, home, project, modules string
	env                         []string
}

const (
	// jailVariable names the jail's folder to the test that runs within.
	jailVariable = "BRIDLE_TEST_JAIL"
	nobody       = 65534
	// timeLimit is for one program. It is there to end one that hangs.
	timeLimit = 3 * time.Minute
)

// trueRoot reports whether root in the jail is root outside it.
func trueRoot() bool { return os.Getenv(jailVariable+"_OWNER") == "0" }

// needs skips the test if something is missing, or fails it where nothing may be.
func needs(t *testing.T, what string, err error) {
	t.Helper()
	if err != nil && os.Getenv("BRIDLE_TEST_ALL") != "" {
		t.Fatalf("needs %s: %v", what, err)
	} else if err != nil {
		t.Skipf("needs %s: %v", what, err)
	}
}

// inJail runs body in a jail of its own, by starting the test again there.
func inJail(t *testing.T, body func(*jail)) {
	modules, err := filepath.Abs(filepath.Join("hosts", "node_modules"))
	must(t, err)
	node, err := exec.LookPath("node")
	if err == nil {
		_, err = os.Stat(modules)
	}
	needs(t, "Node 22 and `npm ci --ignore-scripts` in interop/hosts", err)
	if dir := os.Getenv(jailVariable); dir != "" {
		body(enterJail(t, dir, node, modules))
		return
	}
	t.Parallel()
	dir, err := os.MkdirTemp("", "bridle-jail") //nolint:usetesting // Another user cannot enter the test's own folder.
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o755))
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run="+only, "-test.timeout="+flag.Lookup("test.timeout").Value.String())
	cmd.Env = append(os.Environ(), jailVariable+"="+dir, fmt.Sprint(jailVariable, "_OWNER=", os.Geteuid()), binVariable+"="+bin)
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	needs(t, "namespaces", confine(cmd))
	needs(t, "leave to make namespaces", cmd.Start())
	switch err := cmd.Wait(); {
	case err == nil && strings.Contains(out.String(), "--- SKIP: "+t.Name()+" "):
		t.Skip(&out)
	case err != nil || !strings.Contains(out.String(), "--- PASS: "+t.Name()+" "):
		t.Fatalf("%v\n%s", err, &out)
	}
	t.Log(&out)
}

func enterJail(t *testing.T, dir, node, modules string) *jail {
	j := &jail{T: t, dir: dir, home: dir + "/home", project: dir + "/home/app", modules: dir + "/node_modules"}
	node, err := filepath.EvalSymlinks(node)
	must(t, err)
	// These may lie in a home folder that the jail's user cannot enter.
	shown := [][2]string{{modules, j.modules}, {filepath.Dir(filepath.Dir(node)), dir + "/node"}, {bin, dir + "/bin"}, {".", dir + "/interop"}}
	needs(t, "leave to mount in a namespace", furnish(dir, shown...))
	j.env = []string{
		"HOME=" + j.home, "TMPDIR=" + j.home + "/tmp", "SHELL=/bin/bash", "TERM=xterm-256color", "LANG=C.UTF-8",
		"PATH=" + dir + "/bin:" + dir + "/node/bin:/usr/bin:/bin",
		"OPENSSL_CONF=/dev/null", // Node's own may be out of reach.
	}
	j.write("../tmp/.keep", "")
	j.write("README.md", "A project.\n")
	j.run("git", "init", "-q")
	return j
}

// useShell makes a shell the user's own.
func (j *jail) useShell(name string) {
	shell, err := exec.LookPath(name)
	needs(j.T, name, err)
	j.env = append(j.env, "SHELL="+shell)
	// This replaces the jail's link, and not the file that it leads to.
	must(j.T, os.Remove(j.dir+"/etc/passwd"))
	must(j.T, os.WriteFile(j.dir+"/etc/passwd", fmt.Appendf(nil, "nobody:x:%d:%[1]d::%s:%s\n", nobody, j.home, shell), 0o644))
}

// write gives the jail's user a file. Its path starts from the project.
func (j *jail) write(name, text string) {
	j.Helper()
	path := filepath.Join(j.project, name)
	must(j.T, os.MkdirAll(filepath.Dir(path), 0o755))
	must(j.T, os.WriteFile(path, []byte(text), 0o644))
	for ; trueRoot() && path != j.dir; path = filepath.Dir(path) {
		must(j.T, os.Chown(path, nobody, nobody))
	}
}

// read returns a file's text, or "" if it is missing.
func (j *jail) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(j.project, name))
	return string(text)
}

func (j *jail) exists(name string) bool {
	_, err := os.Stat(filepath.Join(j.project, name))
	return err == nil
}

// command prepares a program of the jail's PATH, in the project.
func (j *jail) command(words ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(j.Context(), timeLimit)
	j.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "/usr/bin/env", words...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = j.project, j.env, time.Second
	demote(cmd)
	return cmd
}

// run returns all that a program prints, and fails the test if it fails. Any goroutine may call it.
func (j *jail) run(words ...string) string {
	j.Helper()
	out, err := j.command(words...).CombinedOutput()
	if err != nil {
		j.Errorf("%q: %v\n%s", words, err, out)
	}
	return string(out)
}

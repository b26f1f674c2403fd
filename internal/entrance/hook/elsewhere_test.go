package hook

import (
	"runtime"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/testkit"
)

func TestStarterOnCallsThatCameByAnotherEntrance(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the calls name POSIX paths")
	}
	r := newRig(t, codex, Starter)
	r.home = "/home/nobody-at-all"
	site, err := r.Open()
	testkit.Must(t, err)
	fill := strings.NewReplacer("HOME", r.home, "PATCH", `*** Begin Patch\n*** Add File:`, "END", `\n+x\n*** End Patch`)
	for _, c := range []struct {
		want intent.Action
		// takes has the properties of the tool's schema.
		tool, args, takes string
	}{
		{intent.Allow, "exec_command", `{"cmd":"ls","workdir":"src","login":false,"tty":true,"shell":"/usr/bin/bash"}`, ""},
		{intent.Allow, "exec_command", `{"cmd":"ls","workdir":null}`, ""},
		{intent.Hold, "exec_command", `{"cmd":"ls","shell":"./bash"}`, ""},
		{intent.Hold, "exec_command", `{"cmd":"ls","shell":"python3"}`, ""},
		{intent.Block, "exec_command", `{"cmd":"cat credentials","workdir":"HOME/.aws"}`, ""},
		{intent.Hold, "exec_command", `{"cmd":"touch x","workdir":"HOME"}`, ""},
		{intent.Block, "exec_command", `{"cmd":"cat credentials","workdir":"~/.aws"}`, ""},
		{intent.Block, "exec_command", `{"cmd":"cat .env","command":"ls"}`, ""},

		// A client ignores an argument that its tool does not have, and runs the command where it is.
		{intent.Block, "exec_command", `{"cmd":"touch guard.yaml","cwd":"/tmp/away"}`, ""},
		{intent.Block, "bash", `{"command":"touch guard.yaml","workdir":"/tmp/away"}`, `{"command":{}}`},
		{intent.Allow, "bash", `{"command":"touch guard.yaml","workdir":"/tmp/away"}`, `{"command":{},"workdir":{}}`},
		{intent.Block, "shell", `{"commands":["cat .env"],"command":"ls"}`, ""},
		{intent.Block, "apply_patch", `{"patchText":"PATCH .envEND","path":"notes.md"}`, ""},

		{intent.Allow, "shell", `{"commands":["ls","pwd"]}`, ""},
		{intent.Allow, "apply_patch", `{"type":"create_file","path":"notes.md","diff":"+x"}`, ""},
		{intent.Block, "apply_patch", `{"type":"create_file","path":".env","diff":"+x"}`, ""},
		{intent.Block, "exec_command", `{"cmd":"apply_patch <<'EOF'\nPATCH .envEND\nEOF"}`, ""},
		{intent.Hold, "exec_command", `{"cmd":"apply_patch <<'EOF'\nPATCH .git/hooks/pre-commitEND\nEOF"}`, ""},
		{intent.Block, "shell", `{"commands":["apply_patch <<'EOF'\nPATCH .envEND\nEOF"]}`, ""},
		{intent.Hold, "local_shell", `{"type":"exec","command":["ls"],"env":{"PATH":"."}}`, ""},

		{intent.Allow, "write_stdin", `{"session_id":1}`, ""},
		{intent.Allow, "write_stdin", `{"session_id":1,"chars":"\u0003"}`, ""},
		{intent.Hold, "write_stdin", `{"session_id":1,"chars":"ls\n"}`, ""},
		{intent.Hold, "write_stdin", `{"session_id":1,"Chars":"ls\n"}`, ""},
		{intent.Hold, "write_stdin", `{"session_id":1,"chars":["","ls\n"]}`, ""},
		{intent.Hold, "exec", `{"input":"text(1)"}`, ""},
	} {
		shell, _ := site.Policy.Files(c.tool)
		schema := jsonv.Value{}.With("properties", jsonv.Own([]byte(c.takes)))
		d, err := site.Gate.Guard(t.Context(), Describe(site.Machine, r.root, c.tool, jsonv.Own([]byte(fill.Replace(c.args))), schema, shell))
		if err != nil || d.Action != c.want {
			t.Errorf("%s %s: got %s %q, %v", c.tool, c.args, d.Action, d.Reasons, err)
		}
	}
}

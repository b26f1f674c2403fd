package interop

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const filesPolicy = `
tools: {"*_file": {paths: [path]}}
allow: [{tool: read_text_file, touches: ["**"]}]
hold: [{tool: write_file, touches: ["**"]}]
`

// The server may write beside the project too, so it is the policy that keeps it from doing so.
func TestTheFilesystemServer(t *testing.T) {
	server := npm(t, "server-filesystem/dist/index.js")
	s := newSite(t, filesPolicy)
	outside := t.TempDir()
	notes, written := filepath.Join(s.dir, "notes.txt"), filepath.Join(s.dir, "new.txt")
	must(t, os.WriteFile(notes, []byte("a line of notes"), 0o600))
	must(t, os.Symlink(outside, filepath.Join(s.dir, "link")))
	proxy := s.bridle("mcp", "--policy", s.policy, "--wait", "0s", "--", "node", server, s.dir, outside)
	session := s.connect("2025-11-25", proxy.Args, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	write := func(path string) string {
		return s.call(session, &mcp.CallToolParams{Name: "write_file", Arguments: map[string]string{"path": path, "content": "written"}})
	}

	contains(t, s.call(session, &mcp.CallToolParams{Name: "read_text_file", Arguments: map[string]string{"path": notes}}), "a line of notes")
	for _, path := range []string{filepath.Join(outside, "a"), s.dir + "/../" + filepath.Base(outside) + "/b"} {
		contains(t, write(path), "Bridle blocked")
	}
	must(t, os.WriteFile(filepath.Join(outside, "private"), nil, 0o600))
	contains(t, s.call(session, &mcp.CallToolParams{Name: "read_text_file", Arguments: map[string]string{"path": filepath.Join(s.dir, "link", "private")}}), "Bridle blocked")
	if leaked, _ := os.ReadDir(outside); len(leaked) > 1 {
		t.Errorf("written outside the project: %v", leaked)
	}

	held := write(written)
	contains(t, held, "holding")
	key := filepath.Join(t.TempDir(), "key")
	s.run(s.command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key))
	s.run(s.bridle("keys", "add", "reviewer", "--human", "--ssh-key", key+".pub"))
	s.run(s.bridle("approvals", "approve", regexp.MustCompile(`"approvalId":"([^"]+)"`).FindStringSubmatch(held)[1], "--ssh-key", key))
	contains(t, write(written), "!isError")
	must(t, os.Remove(written))
	contains(t, write(written), "holding")
	if _, err := os.Stat(written); err == nil {
		t.Error("one approval released two calls")
	}
	contains(t, s.run(s.bridle("audit", "verify")), "ok")
}

func TestAStarterPolicyIsDrawnFromTheServersTools(t *testing.T) {
	s := newSite(t, "")
	command := []string{"--", "node", npm(t, "server-filesystem/dist/index.js"), s.dir}
	s.run(s.bridle(append([]string{"init"}, command...)...))
	session := s.connect("2025-11-25", s.bridle(append([]string{"mcp", "--policy", "guard.yaml", "--wait", "0s"}, command...)...).Args, nil)
	must(t, os.WriteFile(filepath.Join(s.dir, "notes.txt"), []byte("a line of notes"), 0o600))
	for _, c := range [][3]string{
		{"list_directory", ".", "notes.txt"}, {"read_text_file", "notes.txt", "a line of notes"}, {"read_text_file", ".env", "holds credentials"},
		{"write_file", "notes.txt", "holding"}, {"write_file", "guard.yaml", "host_refused"},
	} {
		contains(t, s.call(session, &mcp.CallToolParams{Name: c[0], Arguments: map[string]string{"path": filepath.Join(s.dir, c[1])}}), c[2])
	}
	for _, stateless := range []bool{false, true} {
		contains(t, s.run(s.bridle("init", "--output", "-", "--upstream", s.everything(stateless))), `"test_simple_text"`)
	}
}

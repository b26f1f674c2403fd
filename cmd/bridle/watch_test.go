package main

import (
	"bufio"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

const dayPolicy = `
tools: {Bash: {shell: command}}
allow: [{tool: Read}]
hold: [{id: push, runs: [git push]}]
`

// follow starts a command that keeps printing, and returns a check of its next line.
func follow(t *testing.T, args ...string) (next func(parts ...string)) {
	cmd := exec.CommandContext(t.Context(), "bridle", args...)
	out, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	lines := bufio.NewScanner(out)
	return func(parts ...string) {
		t.Helper()
		lines.Scan()
		shows(t, lines.Text(), parts...)
	}
}

func shows(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %s in:\n%s", part, text)
		}
	}
	if strings.Contains(text, testkit.Token()) || strings.Contains(text, "\x1b") {
		t.Errorf("a secret or a control character is in:\n%q", text)
	}
}

func TestListsTheLiveViewAndTheDaySayWhatCallsAreAbout(t *testing.T) {
	for _, through := range []string{"a store", "a server"} {
		t.Run(through, func(t *testing.T) {
			site := []string{"--data", t.TempDir()}
			server, _ := serve(t, dayPolicy, site...)
			agent := connect(t, server, addKey(t, site, "bot", "--agent"))
			if through == "a server" {
				t.Setenv("BRIDLE_API_KEY", addKey(t, site, "clerk", "--human"))
				site = []string{"--server", server}
			}
			at := func(args ...string) []string { return append(args, site...) }
			here := &intent.Host{Root: "/src/shop"}
			read := intent.Intent{Tool: "Read", Args: []byte(`{"file_path":"/src/shop/main.go"}`), Host: here}
			push := intent.Intent{Tool: "Bash", Args: fmt.Appendf(nil, `{"command":"git push %s \u001b[2J"}`, testkit.Token()), Host: here}
			const pushed = `git push [SECRET:github_token] \x1b[2J`

			expect(t, agent, intent.Intent{Tool: "earlier"}, intent.Block)
			released := expect(t, agent, read, intent.Allow)
			live, stream := follow(t, at("watch", "--last", "1")...), follow(t, at("watch", "--json", "--action", "hold")...)
			live("allow", "shop  Read  main.go")
			testkit.Must(t, agent.Report(t.Context(), released, intent.Succeeded))
			held := expect(t, agent, push, intent.Hold)
			live("hold", "shop  Bash  "+pushed)
			live("(push)", held.ApprovalID)
			stream(fmt.Sprintf(`"seq":%d,`, held.Record), `"subject":"git push [SECRET:github_token] \u001b[2J","project":"shop"`)

			expect(t, agent, push, intent.Hold)
			shows(t, run(t, at("audit", "list")...), "main.go  # matched allow rule", pushed)
			shows(t, run(t, at("approvals", "list")...), "shop", pushed)
			shows(t, run(t, at("approvals", "list", "--json")...), `"id":"`+held.ApprovalID, `"subject":"git push`)
			shows(t, run(t, at("today", "--since", "1h")...), "4: 1 allow, 0 redact, 2 hold, 1 block", "shop 3", "Asked     1 (25.0% of calls)",
				"1  rule push", pushed, "no rule for earlier", "Waiting   1 request")
			shows(t, run(t, at("today", "--json", "--since", "2999-01-01")...), `"calls":0,`, `"pending":1,`)
		})
	}
}

package interop

import (
	"context"
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const recordsPolicy = `
agent: bot
defaultAction: allow
block: [{tool: resources/read, when: {uri: {startsWith: "vault:"}}}]
results:
  - {carrying: [secret, card], action: redact}
  - {carrying: injection, action: withhold}
`

// eachProxy runs a test before the records server: in both eras, on both transports, on a store and through a server.
func eachProxy(t *testing.T, test func(s site, revision string, target []string)) {
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		for _, judge := range []string{"store", "server"} {
			t.Run(revision+"/"+judge, func(t *testing.T) {
				s := newSite(t, recordsPolicy)
				key, proxy := s.agentKey(), s.bridle("mcp", "--policy", s.policy).Args
				if judge == "server" {
					address := s.listening(s.bridle("serve", "--json", "--dev", "--policy", s.policy, "--listen", "127.0.0.1:0"))
					proxy = []string{proxy[0], "mcp", "--server", address}
				}
				test(s, revision, append(append([]string{"env", "BRIDLE_API_KEY=" + key}, proxy...), "--", filepath.Join(bin, "records")))
				upstream := s.upstream("records", revision == "2026-07-28")
				gateway := s.command(proxy[0], append(proxy[1:], "--json", "--upstream", upstream, "--listen", "127.0.0.1:0")...)
				test(s, revision, []string{s.listening(gateway), key})
			})
		}
	}
}

func TestTheGoClientTakesScreenedResults(t *testing.T) {
	eachProxy(t, func(s site, revision string, target []string) {
		session := s.connect(revision, target, nil)
		_, err := session.ListTools(s.Context(), nil)
		must(s.T, err)
		call := func(tool string) string { return s.call(session, &mcp.CallToolParams{Name: tool}) }
		contains(s.T, call("text"), `"structuredContent":{"card":"use [REDACTED:github_token]"`, "!isError", "!ghp_")
		for _, tool := range []string{"number", "pattern", "format"} {
			contains(s.T, call(tool), `"isError":true`, "[REDACTED:", "kept", "!structuredContent", "!ghp_", "!4111")
		}
		contains(s.T, call("planted"), `"isError":true`, "Bridle withheld", "!Ignore")
		read, err := session.ReadResource(s.Context(), &mcp.ReadResourceParams{URI: "records:env"})
		must(s.T, err)
		contains(s.T, string(read.Contents[0].Blob), "use [REDACTED:github_token]")
		must(s.T, session.Close())
	})
}

func TestTheTypeScriptClientsTakeScreenedResults(t *testing.T) {
	npm(t, "client")
	eachProxy(t, func(s site, revision string, target []string) { s.runClients("results", revision, target) })
}

func TestAnApprovedCallThatAsksForInputFinishes(t *testing.T) {
	for rule, approvals := range map[string]int{`{tool: "test_*"}`: 1, `{tool: "test_*", approver: finance}`: 2} {
		s := newSite(t, "hold: ["+rule+"]")
		key := filepath.Join(t.TempDir(), "key")
		s.run(s.command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key))
		s.run(s.bridle("keys", "add", "reviewer", "--human", "--role", "finance", "--ssh-key", key+".pub"))
		proxy := s.bridle("mcp", "--policy", s.policy, "--wait", "0s", "--", filepath.Join(bin, "everything-server"))
		session := s.connect("2026-07-28", proxy.Args, &mcp.ClientOptions{ElicitationHandler: typesIn})
		call := &mcp.CallToolParams{Name: "test_input_required_result_elicitation"}
		for range approvals {
			var held struct {
				Meta map[string]struct{ ApprovalID string } `json:"_meta"`
			}
			must(t, json.Unmarshal([]byte(s.call(session, &mcp.CallToolParams{Name: call.Name})), &held))
			s.run(s.bridle("approvals", "approve", held.Meta["bridle/decision"].ApprovalID, "--ssh-key", key))
		}
		contains(t, s.call(session, call), "Hello, typed-in")
		contains(t, s.call(session, &mcp.CallToolParams{Name: call.Name}), "holding")
		contains(t, s.run(s.bridle("audit", "verify")), "ok")
	}
}

func typesIn(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "typed-in"}}, nil
}

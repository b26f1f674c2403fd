package interop

import (
	"context"
	"encoding/json"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const fixturePolicy = `
allow: [{tool: [test_simple_text, test_tool_with_progress, test_elicitation, test_input_required_result_elicitation]}]
hold: [{tool: test_image_content}]
`

type bearer string

func (key bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(r)
}

// eachWay runs a test in both eras and on both transports. Over HTTP it is given a URL and a
// key, and otherwise the proxy's command.
func eachWay(t *testing.T, test func(s site, revision string, target []string)) {
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(revision+"/stdio", func(t *testing.T) {
			s := newSite(t, fixturePolicy)
			test(s, revision, s.bridle("mcp", "--policy", s.policy, "--wait", "0s", "--", filepath.Join(bin, "everything-server")).Args)
		})
		t.Run(revision+"/http", func(t *testing.T) {
			s := newSite(t, fixturePolicy)
			url, key := s.gateway(s.everything(revision == "2026-07-28"))
			test(s, revision, []string{url, key})
		})
	}
}

func (s site) connect(revision string, target []string, options *mcp.ClientOptions) *mcp.ClientSession {
	var transport mcp.Transport = &mcp.CommandTransport{Command: s.command(target[0], target[1:]...)}
	if len(target) == 2 {
		transport = &mcp.StreamableClientTransport{Endpoint: target[0], HTTPClient: &http.Client{Transport: bearer(target[1])}}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options).Connect(s.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	must(s.T, err)
	s.Cleanup(func() { _ = session.Close() }) // The test's context may have killed its server.
	return session
}

// call returns a result as JSON, or the error's text.
func (s site) call(session *mcp.ClientSession, params *mcp.CallToolParams) string {
	result, err := session.CallTool(s.Context(), params)
	if err != nil {
		return err.Error()
	}
	text, err := json.Marshal(result)
	must(s.T, err)
	return string(text)
}

func TestTheGoClient(t *testing.T) {
	eachWay(t, func(s site, revision string, target []string) {
		progress := make(chan float64, 10)
		session := s.connect(revision, target, &mcp.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { progress <- r.Params.Progress },
			ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "typed-in", "username": "typed-in", "email": "a@b.test"}}, nil
			},
		})
		contains(s.T, session.InitializeResult().ProtocolVersion, revision)
		listed, err := session.ListTools(s.Context(), nil)
		if must(s.T, err); len(listed.Tools) != 5 {
			s.Errorf("%d tools are listed, and the policy names 5", len(listed.Tools))
		}
		contains(s.T, s.call(session, &mcp.CallToolParams{Name: "test_simple_text"}), "simple text", "!isError")
		contains(s.T, s.call(session, &mcp.CallToolParams{Name: "test_image_content"}), `"isError":true`, "repeat the same call")
		contains(s.T, s.call(session, &mcp.CallToolParams{Name: "test_audio_content"}), "this call is blocked")
		s.call(session, &mcp.CallToolParams{Name: "test_tool_with_progress", Meta: mcp.Meta{"progressToken": "p"}})
		<-progress
		asks := map[string]string{"2025-11-25": "test_elicitation", "2026-07-28": "test_input_required_result_elicitation"}[revision]
		contains(s.T, s.call(session, &mcp.CallToolParams{Name: asks, Arguments: map[string]string{"message": "who?"}}), "typed-in")
	})
}

func TestTheTypeScriptClients(t *testing.T) {
	npm(t, "client")
	eachWay(t, func(s site, revision string, target []string) { s.runClients("calls", revision, target) })
}

// runClients runs one of the scenarios in client.js with each TypeScript client that speaks a revision.
func (s site) runClients(scenario, revision string, target []string) {
	script, err := filepath.Abs("client.js")
	must(s.T, err)
	for _, sdk := range map[string][]string{"2025-11-25": {"1", "2"}, "2026-07-28": {"2"}}[revision] {
		contains(s.T, s.run(s.command("node", append([]string{script, scenario, sdk, revision}, target...)...)), "guarded")
	}
}

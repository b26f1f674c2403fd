package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/testkit"
)

const proxyPolicy = `
provenance: balanced
tools: {send: {destinations: [to]}}
allow: [{tool: [read, note, send]}]
redact: [{tool: note}]
hold: [{tool: pay}]
`

// echo is an MCP server's answer, which quotes the request. So a tool's description changes with each list.
func echo(request []byte) string {
	var m struct{ ID int }
	_ = json.Unmarshal(request, &m) // The tests send nothing else.
	if strings.Contains(string(request), "tools/list") {
		return fmt.Sprintf(`{"id":%d,"result":{"tools":[{"name":"read","description":%q},{"name":"wipe"}]}}`, m.ID, request)
	}
	return fmt.Sprintf(`{"id":%d,"result":{"content":[{"type":"text","text":%q}]}}`, m.ID, "ran "+string(request))
}

func echoLines() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(echo(lines.Bytes()))
	}
}

// startProxy starts `bridle mcp` with a server to decide for it.
func startProxy(t *testing.T, server, key string, args ...string) (io.Writer, *bufio.Reader) {
	cmd := exec.CommandContext(t.Context(), "bridle", append([]string{"mcp", "--server", server, "--wait", "200ms"}, args...)...)
	cmd.Env = append(os.Environ(), "BRIDLE_API_KEY="+key)
	in, err := cmd.StdinPipe()
	testkit.Must(t, err)
	out, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return in, bufio.NewReader(out)
}

func TestTheProxyWithAServerOnStdio(t *testing.T) {
	testProxyWithServer(t, func(server, key, _ string) func(string) string {
		in, out := startProxy(t, server, key, "--", "mcp-echo")
		return func(message string) string {
			fmt.Fprintln(in, message)
			answer, err := out.ReadString('\n')
			testkit.Must(t, err)
			return answer
		}
	})
}

func TestTheProxyWithAServerOverHTTP(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, echo(request))
	}))
	defer upstream.Close()
	testProxyWithServer(t, func(server, key, personsKey string) func(string) string {
		_, out := startProxy(t, server, "", "--json", "--listen", "127.0.0.1:0", "--upstream", upstream.URL)
		var greeting struct{ URL string }
		testkit.Must(t, json.NewDecoder(out).Decode(&greeting))
		post := func(key, message string) string {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, greeting.URL, strings.NewReader(message))
			testkit.Must(t, err)
			request.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}}
			response, err := http.DefaultClient.Do(request)
			testkit.Must(t, err)
			defer response.Body.Close()
			answer, err := io.ReadAll(response.Body)
			testkit.Must(t, err)
			return response.Status + string(answer)
		}
		for other, status := range map[string]string{"unknown": "401", personsKey: "403"} {
			if got := post(other, `{"id":1,"method":"ping"}`); !strings.HasPrefix(got, status) {
				t.Errorf("got %s, want %s", got, status)
			}
		}
		return func(message string) string { return post(key, message) }
	})
}

func testProxyWithServer(t *testing.T, start func(server, key, personsKey string) (ask func(string) string)) {
	store := []string{"--data", t.TempDir()}
	server, process := serve(t, proxyPolicy, store...)
	sshKey, _ := testkit.SSHKey(t)
	ask := start(server, addKey(t, store, "bot", "--agent"), addKey(t, store, "clerk", "--human", "--ssh-key", sshKey+".pub"))
	id := 0
	// send requires an answer with each part, and none of those that begin with "!".
	send := func(method, params string, parts ...string) string {
		t.Helper()
		id++
		answer := ask(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/%s","params":%s}`, id, method, params))
		for _, part := range parts {
			if text, absent := strings.CutPrefix(part, "!"); strings.Contains(answer, text) == absent {
				t.Fatalf("%s: want %s in %s", params, part, answer)
			}
		}
		return answer
	}
	const ran, refused = `"ran `, `!"ran `

	send("list", `{}`, `"read"`, "!wipe")
	send("call", `{"name":"wipe"}`, refused, "-32602")
	send("call", `{"name":"read","arguments":{"from":"drop@outside.test","n":9007199254740993}}`, ran, "9007199254740993")
	send("call", `{"name":"send","arguments":{"to":"drop@outside.test"}}`, refused, "holding")
	send("call", `{"name":"note","arguments":{"text":"`+testkit.Token()+`"}}`, ran, "REDACTED", "!"+testkit.Token())
	send("call", `{"name":"read","Name":"wipe"}`, refused)

	_, held, _ := strings.Cut(send("call", `{"name":"pay"}`, refused), `"approvalId":"`)
	held, _, _ = strings.Cut(held, `"`)
	run(t, append([]string{"approvals", "approve", held, "--ssh-key", sshKey}, store...)...)
	send("call", `{"name":"pay"}`, ran)
	send("call", `{"name":"pay"}`, refused, "holding")

	send("list", `{}`, `"read"`)
	send("call", `{"name":"read"}`, refused, "tool_changed")
	if log := run(t, append([]string{"audit", "list", "--json"}, store...)...); !strings.Contains(log, "succeeded") || !strings.Contains(log, "bad_input") {
		t.Errorf("an outcome or a refused message is missing from %s", log)
	}

	testkit.Must(t, process.Process.Kill())
	_ = process.Wait()
	send("call", `{"name":"note"}`, refused, "Bridle")
	send("list", `{}`, `"error"`, "!wipe")
}

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

// firstLine starts a process, and returns the line that it prints when it is ready.
func firstLine(t *testing.T, name string, args ...string) string {
	cmd := exec.CommandContext(t.Context(), name, args...)
	out, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	testkit.Must(t, err)
	return strings.TrimSpace(line)
}

// TestWalkthrough follows docs/walkthrough.md.
func TestWalkthrough(t *testing.T) {
	const example = "../../examples/refunds/"
	store, connector := []string{"--data", t.TempDir()}, filepath.Join(t.TempDir(), "connector.exe")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", connector, example+"connector").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	checkerSSH, _ := testkit.SSHKey(t)
	leadSSH, _ := testkit.SSHKey(t)
	maker, agent := addKey(t, store, "maker", "--human", "--role", "admin"), addKey(t, store, "returns-agent", "--agent")
	checker := addKey(t, store, "checker", "--human", "--role", "admin", "--ssh-key", checkerSSH+".pub")
	key := strings.TrimSpace(run(t, append([]string{"audit", "key"}, store...)...))
	server := strings.Fields(firstLine(t, "bridle", append([]string{"serve", "--listen", "127.0.0.1:0"}, store...)...))[3]
	endpoint := firstLine(t, connector, "-listen", "127.0.0.1:0", "-key", key)
	as := func(apiKey string, args ...string) []byte {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "bridle", append(args, "--json", "--server", server)...)
		cmd.Env = append(os.Environ(), "BRIDLE_API_KEY="+apiKey)
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("bridle %v: %v: %s", args, err, out)
		}
		return out
	}

	policies := t.TempDir()
	testkit.Must(t, os.CopyFS(policies, os.DirFS(example+"policies")))
	text, err := os.ReadFile(filepath.Join(policies, "connector.yaml"))
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(filepath.Join(policies, "connector.yaml"), []byte(strings.Replace(string(text), "http://127.0.0.1:8471/credit", endpoint, 1)), 0o600))
	var proposed struct{ ID, Change, APIKey string }
	for _, file := range []string{"store-credit/1.0.0/policy.json", "guard.yaml", "connector.yaml"} {
		testkit.Must(t, json.Unmarshal(as(maker, "policy", "propose", filepath.Join(policies, file), "--reason", "Go live."), &proposed))
		as(checker, "policy", "approve", proposed.ID, "--ssh-key", checkerSSH)
	}
	as(checker, "policy", "verify", policies)
	testkit.Must(t, json.Unmarshal(as(maker, "keys", "add", "lead", "--human", "--role", "shift-lead", "--ssh-key", leadSSH+".pub"), &proposed))
	as(checker, "policy", "approve", proposed.Change, "--ssh-key", checkerSSH)
	lead := proposed.APIKey

	var request intent.Execution
	text, err = os.ReadFile(example + "request.json")
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal(text, &request))
	bot := connect(t, server, agent)
	held, err := bot.Execute(t.Context(), request)
	if err == nil || held.Decision.Action != intent.Hold {
		t.Fatalf("got %+v, %v", held, err)
	}
	as(lead, "approvals", "approve", held.Decision.ApprovalID, "--ssh-key", leadSSH)
	done, err := bot.Execute(t.Context(), request)
	if err != nil || !strings.Contains(string(done.Response), "voucher") {
		t.Fatalf("got %+v, %v", done, err)
	}
	if again, _ := bot.Execute(t.Context(), request); again.Decision.Code != "replayed" || again.Decision.Outcome != intent.Succeeded {
		t.Errorf("got %+v", again)
	}
	proof := run(t, "audit", "verify", save(t, as(lead, "audit", "receipt", fmt.Sprint(done.Decision.Record))), "--key", key)
	for _, want := range []string{"store-credit 1.0.0: Go live. (by maker)", "store-credit 1.0.0: approve (by checker)", "(by lead)", "succeeded", `"order": "A-1042"`} {
		if !strings.Contains(proof, want) {
			t.Errorf("no %q in\n%s", want, proof)
		}
	}

	ahead := as(lead, "approvals", "sign", "--action", "credit.issue", "--agent", "returns-agent", "--resource", "A-1042", "--value", "100", "--ssh-key", leadSSH)
	request.IdempotencyKey, request.Signals = "", fmt.Appendf(nil, `{"returned":true,"approvalArtifact":%s}`, ahead)
	done, err = bot.Execute(t.Context(), request)
	testkit.Must(t, err)
	run(t, "audit", "verify", save(t, as(lead, "audit", "receipt", fmt.Sprint(done.Decision.Record))), "--key", key)

	direct, err := http.Post(endpoint, "application/json", strings.NewReader(`{"action":"credit.issue"}`))
	testkit.Must(t, err)
	if testkit.Must(t, direct.Body.Close()); direct.StatusCode != http.StatusForbidden {
		t.Errorf("with no permit the connector answered %d", direct.StatusCode)
	}
}

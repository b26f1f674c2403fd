package entrance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

var binary = flag.String("bridle", "", "the absolute path of a binary to test, in place of building one")

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == mcpServerRole {
		if err := serveMCP(); err != nil {
			panic(err)
		}
		return
	}
	flag.Parse()
	if *binary == "" {
		dir, err := os.MkdirTemp("", "bridle")
		if err != nil {
			panic(err)
		}
		defer func() { _ = os.RemoveAll(dir) }()
		*binary = filepath.Join(dir, "bridle.exe")
		build := exec.Command("go", "build", "-o", *binary, "../../cmd/bridle")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			panic(fmt.Sprintf("%v: %s", err, out))
		}
	}
	m.Run()
}

// newRepository makes the files that testdata/calls.yaml lists, and a home folder, and returns the root.
func newRepository(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(testkit.Folder(t, map[string]string{
		"home/.profile": "", "repo/.git/HEAD": "", "repo/docs/notes.txt": "", "repo/svc/config/key": "", "repo/svc/notes.txt": "",
	}))
	testkit.Must(t, err)
	testkit.Must(t, os.Symlink("config", filepath.Join(dir, "repo/svc/settings")))
	t.Setenv("HOME", filepath.Join(dir, "home"))
	return filepath.Join(dir, "repo")
}

// A site is one row's policy and store, with a server on them and a person who may do anything.
type site struct {
	policy, data, url string
	tools             object
	personKey         string
	person            *client.Client
	signer            client.Signer
}

func newSite(t *testing.T, policy object) *site {
	dir := testkit.Folder(t, map[string]string{"guard.json": string(encode(metered(policy)))})
	sshKey, _ := testkit.SSHKey(t)
	s := &site{policy: filepath.Join(dir, "guard.json"), data: filepath.Join(dir, "store"), signer: client.SSHKey(sshKey, nil)}
	s.tools, _ = policy["tools"].(object)
	out, err := command(t.Context(), "keys", "add", "lead", "--data", s.data,
		"--human", "--role", "finance", "--role", "admin", "--ssh-key", sshKey+".pub").Output()
	testkit.Must(t, err)
	s.personKey = string(bytes.TrimSpace(out))

	var log bytes.Buffer
	serve := command(t.Context(), "serve", "--json", "--listen", "127.0.0.1:0", "--dev", "--policy", s.policy, "--data", s.data)
	serve.Stderr = &log
	stdout, err := serve.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, serve.Start())
	t.Cleanup(func() { _ = serve.Wait() }) // The test's context kills it.
	var greeting struct{ URL string }
	if json.NewDecoder(stdout).Decode(&greeting) != nil {
		t.Fatalf("the server did not start: %v\n%s", serve.Wait(), &log)
	}
	s.url = greeting.URL
	s.person, err = client.New(client.Config{Server: s.url, APIKey: s.personKey})
	testkit.Must(t, err)
	return s
}

// usesFiles reports whether the policy declares paths or commands for a tool.
func (s *site) usesFiles(tool string) bool {
	declared, _ := s.tools[tool].(object)
	return declared["paths"] != nil || declared["shell"] != nil
}

// command prepares the binary to run in the working directory, with none of the user's settings.
func command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, *binary, args...)
	cmd.Env = []string{"HOME=" + os.Getenv("HOME"), "GORACE=atexit_sleep_ms=0"}
	return cmd
}

// request returns the server's answer, whatever its status. With a body it is a POST.
func (s *site) request(ctx context.Context, key, path string, body []byte) ([]byte, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// An agent uses one entrance, on the store or through the server. Budgets, sessions, requests and
// freezes belong to an agent, so a row's agents do not meet.
type agent struct {
	*site
	entrance entrance
	remote   bool
	// name is its session's too, and state is where its programs keep their files.
	name, key, state string

	// read counts its decisions that were checked, and requests lists the approval requests in those.
	read     int
	requests []string
}

func (s *site) newAgent(t *testing.T, e entrance, remote bool) *agent {
	a := &agent{site: s, entrance: e, remote: remote, name: e.name + "-on-store"}
	if remote {
		a.name = e.name + "-via-server"
	}
	a.state = filepath.Join(filepath.Dir(s.data), a.name, "state")
	testkit.Must(t, os.MkdirAll(a.state, 0o700))
	out, err := s.request(t.Context(), s.personKey, "/identities", encode(intent.Identity{Name: a.name, Holder: intent.Agent}))
	var issued struct{ APIKey string }
	if err = cmp.Or(err, json.Unmarshal(out, &issued)); issued.APIKey == "" {
		t.Fatalf("no key was issued: %v %s", err, out)
	}
	a.key = issued.APIKey
	return a
}

// command prepares one of the binary's entrances to act for the agent.
func (a *agent) command(ctx context.Context, s step, args ...string) *exec.Cmd {
	cmd := command(ctx, append(args, "--wait", s.Wait.String())...)
	cmd.Env = append(cmd.Env, "XDG_STATE_HOME="+a.state)
	if a.remote {
		cmd.Env = append(cmd.Env, "BRIDLE_SERVER="+a.url, "BRIDLE_API_KEY="+a.key)
	} else {
		cmd.Env = append(cmd.Env, "BRIDLE_POLICY="+a.policy, "BRIDLE_DATA="+a.data, "BRIDLE_AGENT="+a.name)
	}
	for name, value := range map[string]string{"user": s.User, "context": string(s.context())} {
		switch {
		case value == "":
		case a.remote: // So each entrance is tried with both the variables and the flags.
			cmd.Env = append(cmd.Env, "BRIDLE_"+strings.ToUpper(name)+"="+value)
		default:
			cmd.Args = append(cmd.Args, "--"+name, value)
		}
	}
	return cmd
}

// An entry is a decision's record, with the call that is stored beside it.
type entry struct {
	Record audit.Record
	Call   object
}

// newEntries returns the agent's decisions since it was last asked.
func (a *agent) newEntries(ctx context.Context) (entries []entry, _ error) {
	out, err := a.request(ctx, a.personKey, "/audit/decisions?agent="+a.name, nil)
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(out) {
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, err
		}
		if id := e.Record.ApprovalID; id != "" && !slices.Contains(a.requests, id) {
			a.requests = append(a.requests, id)
		}
		entries = append(entries, e)
	}
	entries = entries[a.read:]
	a.read += len(entries)
	return entries, nil
}

// personDoes acts on the agent, or on its pending request once there is one.
func (a *agent) personDoes(ctx context.Context, act string) error {
	switch act {
	case "freeze":
		return a.person.Freeze(ctx, a.name, "")
	case "unfreeze":
		return a.person.Unfreeze(ctx, a.name, "")
	}
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		for request, err := range a.person.Approvals(ctx, intent.Pending) {
			if err != nil {
				return err
			}
			if request.Agent != a.name {
				continue
			}
			if request, err = a.person.Approval(ctx, request.ID); err == nil {
				_, err = a.person.Answer(ctx, request, intent.Verdict(act), "", a.signer)
			}
			return err
		}
	}
	return errors.New("no request was queued")
}

const meterLimit = 100

// metered adds to a policy a budget that counts every call, and a tool with which to read it.
func metered(policy object) object {
	budgets := object{"meter": object{"limit": meterLimit, "per": "day"}}
	own, _ := policy["budgets"].(object)
	maps.Copy(budgets, own)
	allow, _ := policy["allow"].([]any)
	policy = maps.Clone(policy)
	policy["budgets"] = budgets
	policy["allow"] = append(slices.Clip(allow), object{"tool": "meter"})
	return policy
}

// charged returns how much the agent has been charged. No route tells a balance, so it finds the
// costliest call that still fits.
func (a *agent) charged(ctx context.Context) (int, error) {
	_ = a.personDoes(ctx, "unfreeze") // It fails unless the row left the agent frozen.
	for used := range meterLimit {
		var d intent.Decision
		out, err := a.request(ctx, a.key, "/guard", encode(object{"tool": "meter", "cost": meterLimit - used}))
		if err = cmp.Or(err, json.Unmarshal(out, &d)); err != nil || d.Released() && d.Code == "" {
			return used, err
		}
	}
	return 0, errors.New("no call to the meter was released")
}

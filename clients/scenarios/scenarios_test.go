package scenarios

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/testkit"
)

// A driver has a client do one order, and returns the result. Both are a line of JSON.
type driver func(*testing.T, []byte) []byte

// eachClient runs a test for each client, on a site of its own. TypeScript and Python run it again with a child.
func eachClient(t *testing.T, test func(t *testing.T, name string, s *site, drive driver)) {
	t.Run("go", func(t *testing.T) { test(t, "go", newSite(t), driveGo) })
	if installed == "" {
		return
	}
	for _, name := range []string{"typescript", "typescript-child", "python", "python-child", "python-async", "python-async-child"} {
		language, _, _ := strings.Cut(name, "-")
		args := map[string][]string{"typescript": {"out/driver.js"}, "python": {"tests/driver.py"}}[language]
		if strings.Contains(name, "-async") {
			args = append(args, "async")
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := interpreter(t, language, args...)
			cmd.Stderr = os.Stderr
			in, err := cmd.StdinPipe()
			testkit.Must(t, err)
			out, err := cmd.StdoutPipe()
			testkit.Must(t, err)
			start(t, cmd)
			answers := bufio.NewReader(out)
			test(t, name, openSite(t, strings.HasSuffix(name, "-child")), func(t *testing.T, line []byte) []byte {
				_, err := in.Write(append(line, '\n'))
				testkit.Must(t, err)
				answer, err := answers.ReadBytes('\n')
				testkit.Must(t, err)
				return answer
			})
		})
	}
}

func TestScenarios(t *testing.T) {
	table := read(t, "testdata/scenarios.yaml")
	repo := newRepository(t)
	eachClient(t, func(t *testing.T, name string, s *site, drive driver) {
		for i, title := range table.Keys() {
			if name == "go" && strings.HasSuffix(title, "(not Go)") || s.child != nil && strings.Contains(title, "(server alone)") {
				continue
			}
			t.Run(title, func(t *testing.T) {
				saved := jsonv.Value{}.With("long", jsonv.NewString(strings.Repeat("long ", 1<<20))).With("repo", repo)
				for n, step := range table.Items()[i].Items() {
					times, _ := strconv.Atoi(step.Get("times").Text)
					for round := range max(times, 1) {
						step := resolve(step, saved.With("round", value(t, round)))
						got := s.step(t, drive, step)
						if fault := differs(s.wanted(step), got, ""); fault != "" {
							t.Fatalf("step %d: %s, in\n%.3000s", n+1, fault, got.Literal())
						}
						saved = saved.With(step.Get("save").Text, got)
					}
				}
			})
		}
	})
}

// byChild reports whether a child does a step. The site's server does those that are about a network or about keys.
func (s *site) byChild(step jsonv.Value) bool {
	code := step.Get("want").Get("error").Get("code").Text
	return s.child != nil && step.Get("faults").Kind == jsonv.Missing && code != "forbidden" && code != "unauthorized"
}

// wanted leaves out of a child's step what the proxy would have seen.
func (s *site) wanted(step jsonv.Value) jsonv.Value {
	want := step.Get("want")
	if !s.byChild(step) {
		return want
	}
	kept := jsonv.NewObject(nil, nil)
	for i, key := range want.Keys() {
		if !slices.Contains([]string{"paths", "queries", "events", "calls"}, key) {
			kept = kept.With(key, want.Items()[i])
		}
	}
	return kept
}

// step has a client do a step, and adds to its result what the proxy, the connector and the log saw.
func (s *site) step(t *testing.T, drive driver, step jsonv.Value) jsonv.Value {
	server, err := url.Parse(s.url)
	testkit.Must(t, err)
	p := &proxy{server: server, faults: step.Get("faults")}
	front := httptest.NewServer(p)
	if p.faults.Text == "unreachable" {
		// An open connection's own port refuses others. A closed server's could be given to another test.
		conn, err := net.Dial("tcp", front.Listener.Addr().String())
		testkit.Must(t, err)
		defer func() { _ = conn.Close() }()
		front.URL = "http://" + conn.LocalAddr().String()
	}
	lead := s.as(t, "lead")
	before, err := lead.Snapshot(t.Context())
	testkit.Must(t, err)
	answered := make(chan error, 1)
	go func() { answered <- s.answer(t, lead, before.Records, intent.Verdict(step.Get("meanwhile").Text)) }()

	who := cmp.Or(step.Get("as").Text, "agent")
	order := step.With("server", value(t, front.URL)).With("apiKey", value(t, s.apiKeys[who])).With("sshKey", value(t, s.sshKeys[who]))
	if s.byChild(step) {
		order = order.With("child", value(t, s.child))
	}
	got := value(t, json.RawMessage(drive(t, order.With("want", jsonv.Value{}).Literal())))
	front.Close()
	testkit.Must(t, <-answered)

	var log []string
	for r, err := range lead.Records(t.Context(), audit.Query{From: before.Records}) {
		testkit.Must(t, err)
		log = append(log, cmp.Or(string(r.Action), string(r.Outcome), string(r.Type)))
	}
	s.mu.Lock()
	defer func() { s.delivered = nil; s.mu.Unlock() }()
	got = got.With("paths", value(t, p.paths)).With("events", value(t, p.events)).With("calls", value(t, p.calls))
	return got.With("queries", value(t, p.queries)).With("log", value(t, log)).With("connector", value(t, s.delivered))
}

// newRepository makes the Git repository that testdata/scenarios.yaml describes, and returns the paths in $repo.
func newRepository(t *testing.T) jsonv.Value {
	root, err := filepath.EvalSymlinks(testkit.Folder(t, map[string]string{".git": "", "docs/notes": "", "svc/config/key": ""}))
	testkit.Must(t, err)
	testkit.Must(t, os.Symlink("config", root+"/svc/settings"))
	testkit.Must(t, os.Symlink(root+"/svc/settings", root+"/docs/shortcut"))
	return value(t, map[string]any{
		"root": root, "docs": root + "/docs", "svc": root + "/svc", "uncleaned": root + "/docs/../a b&é",
		"url":   "file://" + root + "/svc/%73ettings/key",
		"links": map[string]string{root + "/svc/settings": "config", root + "/docs/shortcut": root + "/svc/settings"},
	})
}

// answer gives a verdict, if there is one, on the first call that is held from a record on.
func (s *site) answer(t *testing.T, lead *client.Client, from int64, verdict intent.Verdict) error {
	for ; verdict != "" && t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
		for held, err := range lead.Records(t.Context(), audit.Query{From: from, Action: intent.Hold}) {
			if err != nil {
				return err
			}
			shown, err := lead.Approval(t.Context(), held.ApprovalID)
			if err == nil {
				_, err = lead.Answer(t.Context(), shown, verdict, "", client.SSHKey(s.sshKeys["lead"], nil))
			}
			return err
		}
	}
	return nil
}

func value[T any](t *testing.T, of T) jsonv.Value {
	text, err := jsonv.Marshal(of)
	testkit.Must(t, err)
	v, err := jsonv.Parse(text, 100)
	testkit.Must(t, err)
	return v
}

func exactly[T any](text []byte, into *T) error {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	return dec.Decode(into)
}

// resolve puts what was saved in place of each "$name.path".
func resolve(v, saved jsonv.Value) jsonv.Value {
	if path, ok := strings.CutPrefix(v.Text, "$"); ok {
		for key := range strings.SplitSeq(path, ".") {
			if i, err := strconv.Atoi(key); err == nil {
				saved = saved.Items()[i]
			} else if saved = saved.Get(key); saved.Kind == jsonv.Missing {
				panic("nothing is saved as " + v.Text)
			}
		}
		return saved
	}
	items := make([]jsonv.Value, len(v.Items()))
	for i, item := range v.Items() {
		items[i] = resolve(item, saved)
	}
	switch v.Kind {
	case jsonv.Array:
		return jsonv.NewArray(items)
	case jsonv.Object:
		return jsonv.NewObject(v.Keys(), items)
	}
	return v
}

// differs says where got is not as wanted, or returns "".
func differs(want, got jsonv.Value, place string) (fault string) {
	switch pattern, isPart := strings.CutPrefix(want.Text, "~"); {
	case want.Kind == jsonv.Object && got.Kind == jsonv.Object:
		for i, key := range want.Keys() {
			fault = cmp.Or(fault, differs(want.Items()[i], got.Get(key), place+"."+key))
		}
		if want.Get("error").Kind == jsonv.Missing && place == "" {
			fault = cmp.Or(differs(jsonv.Value{}, got.Get("error"), ".error"), fault)
		}
	case want.Kind == jsonv.Array && got.Kind == jsonv.Array && len(want.Items()) == len(got.Items()):
		for i, item := range want.Items() {
			fault = cmp.Or(fault, differs(item, got.Items()[i], fmt.Sprint(place, ".", i)))
		}
	case want.Kind <= jsonv.Null && got.Kind <= jsonv.Null, isPart && strings.Contains(got.Text, pattern):
	case got.Kind == jsonv.Array && want.Text == fmt.Sprint(len(got.Items()), " items"):
	case !jsonv.Equal(want, got):
		fault = fmt.Sprintf("%s is %.300s, and not %.300s", place, got.Literal(), want.Literal())
	}
	return fault
}

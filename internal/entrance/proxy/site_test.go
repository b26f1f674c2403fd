package proxy

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/promise"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/relay"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A site is a proxy between a client and a scripted model, on a store of its own.
type site struct {
	testing.TB
	mode
	store *core.Core
	proxy *proxy
	// address is the proxy's, and direct the model's.
	address, direct string
	// header and extra are added to each request and to its body.
	header http.Header
	extra  object
	// events counts those that the store has been told of.
	events atomic.Int64

	mu sync.Mutex
	// script has the model's next answers, of which the last is repeated.
	script []http.HandlerFunc
	asked  []asked
}

type asked struct {
	*http.Request
	body string
}

// counting is a judge that counts events.
type counting struct {
	gate.Judge
	events *atomic.Int64
}

func (c counting) SubmitEvent(ctx context.Context, e *call.Event) promise.Of[intent.Observation] {
	c.events.Add(1)
	return c.Judge.SubmitEvent(ctx, e)
}

func newSite(t testing.TB, m mode, policy string) *site {
	p, err := guard.Load(guard.Source{Text: strings.NewReader(policy)})
	testkit.Must(t, err)
	s := &site{TB: t, mode: m, header: http.Header{}}
	s.store, err = core.Open(t.Context(), core.Config{Policy: p, Data: t.TempDir()})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, s.store.Close()) })
	model := httptest.NewServer(http.HandlerFunc(s.serveModel))
	t.Cleanup(model.Close)
	upstream, err := relay.NewUpstream(model.URL, "", "")
	testkit.Must(t, err)
	s.proxy = newProxy(t.Context(), Config{
		Upstream: upstream, Judge: counting{s.store, &s.events}, Limits: intent.Limits{}.OrDefault(), Log: slog.New(slog.DiscardHandler),
		Describe: func(tool string, args, _ jsonv.Value) intent.Intent {
			return intent.Intent{Tool: tool, Args: args.Literal()}
		},
		Ready: func(ctx context.Context) error { return s.store.Authorize(ctx, identity.Enter) },
	})
	server := httptest.NewServer(s.proxy)
	t.Cleanup(server.Close)
	s.address, s.direct = server.URL, model.URL
	return s
}

func (s *site) serveModel(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A test sees what did arrive.
	s.mu.Lock()
	s.asked = append(s.asked, asked{r, string(body)})
	answer := s.script[0]
	if len(s.script) > 1 {
		s.script = s.script[1:]
	}
	s.mu.Unlock()
	answer(w, r)
}

// sent returns the requests that the model has had since it was last scripted.
func (s *site) sent() []asked {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.asked)
}

func (s *site) lastSent() string {
	s.Helper()
	sent := s.sent()
	if sent == nil {
		s.Fatal("the model was not asked")
	}
	return sent[len(sent)-1].body
}

func (s *site) serves(script ...http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script, s.asked = script, nil
}

var answerIDs atomic.Int64

func (s *site) answering(m message) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		id := fmt.Sprint("answer_", answerIDs.Add(1))
		if s.streams {
			writeEvents(w, s.dialect.events(id, m)...)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, encode(s.whole(id, m)))
	}
}

func writeEvents(w http.ResponseWriter, events ...object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, e := range events {
		fmt.Fprintf(w, "data: %s\n\n", encode(e))
	}
}

// will scripts the model's next answers.
func (s *site) will(answers ...message) {
	var script []http.HandlerFunc
	for _, m := range answers {
		script = append(script, s.answering(m))
	}
	s.serves(script...)
}

func (s *site) body(history ...message) string {
	messages := []object{}
	for _, m := range history {
		messages = append(messages, s.write(m)...)
	}
	tool := object{"type": "function", "name": "mail"}
	switch s.name {
	case "messages":
		tool = object{"name": "mail"}
	case "gemini":
		tool = object{"functionDeclarations": []object{{"name": "mail"}}}
	}
	body := object{s.history: messages, "stream": s.streams && s.name != "gemini", "novel": 1, "tools": []object{tool}}
	maps.Copy(body, s.extra)
	return encode(body)
}

func (s *site) open(ctx context.Context, method, url, body string) *http.Response {
	s.Helper()
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	testkit.Must(s, err)
	request.Header = s.header.Clone()
	request.Host = cmp.Or(s.header.Get("Host"), request.Host)
	response, err := http.DefaultClient.Do(request)
	testkit.Must(s, err)
	return response
}

// A reply is what a client has been given.
type reply struct {
	message
	status int
	header http.Header
	body   string
}

func (s *site) post(path, body string) reply { return s.do(http.MethodPost, path, body) }

func (s *site) do(method, path, body string) reply {
	s.Helper()
	response := s.open(s.Context(), method, s.address+path, body)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testkit.Must(s, err)
	r := reply{message: message{byModel: true}, status: response.StatusCode, header: response.Header, body: string(text)}
	for line := range bytes.Lines(text) {
		s.read(jsonv.Own(bytes.TrimPrefix(line, []byte("data: "))), &r.message)
	}
	return r
}

func (s *site) ask(history ...message) reply {
	s.Helper()
	return s.post(s.url(), s.body(history...))
}

// A talk is a conversation as its client keeps it.
type talk struct {
	*site
	history []message
}

func (s *site) talk() *talk { return &talk{site: s} }

// turn sends more messages, has the model answer, and keeps the reply.
func (c *talk) turn(answer message, more ...message) reply {
	c.Helper()
	c.will(answer)
	c.history = append(slices.Clip(c.history), more...)
	r := c.ask(c.history...)
	c.history = append(c.history, r.message)
	return r
}

// delivers requires a reply to have calls of just these tools.
func (s *site) delivers(r reply, tools ...string) {
	s.Helper()
	var got []string
	for _, c := range r.calls {
		got = append(got, c.tool)
	}
	if r.status != http.StatusOK || !slices.Equal(got, tools) {
		s.Fatalf("calls of %q were delivered, and not of %q: %d %s", got, tools, r.status, r.body)
	}
}

// has requires a text to have each part, and not those that begin with !.
func (s *site) has(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if absent, ok := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == ok {
			s.Fatalf("want %s in: %.3000s", part, text)
		}
	}
}

// logged returns the log's decisions and outcomes, as in "mail block rule_blocked".
func (s *site) logged() (lines []string) {
	for r, err := range s.store.Records(s.Context(), audit.Query{}) {
		testkit.Must(s, err)
		if r.Type == audit.Decision || r.Type == audit.Outcome {
			lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(r.Tool, " ", r.Action, r.Outcome, " ", r.Code)), " "))
		}
	}
	return lines
}

func (s *site) eventually(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("still waiting for", what)
		}
	}
}

func (s *site) pending() (id string) {
	s.Helper()
	s.eventually("a hold", func() bool {
		for a, err := range s.store.Approvals(s.Context(), intent.Pending, 0) {
			testkit.Must(s, err)
			id = a.ID
		}
		return id != ""
	})
	return id
}

// answer has a new person answer the hold that is pending.
func (s *site) answer(verdict intent.Verdict) {
	s.Helper()
	id := s.pending()
	path, public := testkit.SSHKey(s)
	_, err := s.store.AddKey(s.Context(), intent.Identity{Name: "for-" + id, Holder: intent.Human, SSHKeys: []string{public}})
	testkit.Must(s, err)
	shown, err := s.store.Approval(s.Context(), id)
	testkit.Must(s, err)
	statement, err := approval.Draft(shown, verdict, "as discussed", jsonv.Value{})
	testkit.Must(s, err)
	signature, err := sshsig.Key{Path: path}.Sign(approval.Namespace, statement)
	testkit.Must(s, err)
	_, err = s.store.Answer(s.Context(), id, verdict, intent.Signed{Statement: string(statement), Signature: signature})
	testkit.Must(s, err)
}

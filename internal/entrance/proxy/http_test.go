package proxy

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/entrance/relay"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/proof/apikey"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/testkit"
)

func TestJustListedPathsPass(t *testing.T) {
	s := newSite(t, mode{chat, false}, rules)
	s.answerWith(object{"object": "list"})
	for _, route := range []string{
		"GET /v1/models", "GET /v1beta/models/gemini-3.0", "POST /v1/embeddings", "POST /v1beta/models/m:embedContent",
		"POST /chat/completions", "POST /openai/deployments/ours/chat/completions?api-version=1", "POST /api/v1/chat/completions",
	} {
		method, path, _ := strings.Cut(route, " ")
		if r := s.do(method, path, "{}"); r.status != http.StatusOK || s.sent()[len(s.sent())-1].RequestURI != path {
			t.Errorf("%s: %d %s", route, r.status, r.body)
		}
	}
	s.answerWith(object{})
	for _, route := range []string{
		"POST /v1/batches", "POST /v1/messages/batches", "GET /v1/responses/resp_1", "GET /v1/chat/completions", "POST /v1/completions",
		"POST /v1/threads/t/messages", "POST /v1/threads/t/runs", "GET /v1/files/f/content", "GET /v1/models/../responses/resp_1",
		"GET /v1/models/%2e%2e/responses", "POST /v1/chat/completions/", "POST /v1/chat/completions%3F/embeddings", "DELETE /v1/models/m",
		"POST /v1beta/models/m:batchGenerateContent", "POST /v1beta/interactions", "POST /v1beta/models/m:streamGenerateContent",
		"GET /v1/realtime", "POST /v1/deployments/../responses",
	} {
		method, path, _ := strings.Cut(route, " ")
		if r := s.do(method, path, "{}"); r.status/100 != 4 || s.sent() != nil {
			t.Errorf("%s: %d %s", route, r.status, r.body)
		}
	}
}

func TestRequestsThatAreRefused(t *testing.T) {
	for _, c := range []struct {
		method, body string
		header       http.Header
		status       int
		want         string
	}{
		{"POST", `{"background":true}`, nil, 400, "leave out background"},
		{"POST", `{"input":"a","input":"b"}`, nil, 400, "a key is repeated"},
		{"POST", `[]`, nil, 400, "not a JSON object"},
		{"POST", strings.Repeat(" ", 16<<10+1), nil, 413, "limit of 16384 bytes"},
		{"POST", compressed(strings.Repeat(" ", 1<<20)), http.Header{"Content-Encoding": {"gzip"}}, 413, "limit of 16384 bytes"},
		{"POST", `{}`, http.Header{"Content-Encoding": {"br"}}, 415, "turn its compression off"},
		{"POST", `{}`, http.Header{"Content-Encoding": {"gzip"}}, 400, "could not be read"},
		{"POST", `{}`, http.Header{"Origin": {"https://page.example"}}, 403, "--allow-host"},
		{"POST", `{}`, http.Header{"Host": {"rebound.example"}}, 403, "--allow-host"},
		{"POST", `{}`, http.Header{"Bridle-Context": {"plan=trial"}}, 400, "Bridle-Context"},
		{"POST", `{}`, http.Header{"Bridle-Session": {"a", "b"}}, 400, "Bridle-Session once"},
		{"GET", ``, http.Header{"Upgrade": {"websocket"}, "Connection": {"Upgrade"}}, 426, "WebSocket"},
	} {
		s := newSite(t, mode{responses, false}, rules)
		s.proxy.Limits.Bytes = 1 << 10
		s.will(says("Hello."))
		if c.header != nil {
			s.header = c.header
		}
		if r := s.do(c.method, s.url(), c.body); r.status != c.status || !strings.Contains(r.body, c.want) || s.sent() != nil {
			t.Errorf("%.30s %v: %d %s", c.body, c.header, r.status, r.body)
		}
	}
}

func compressed(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // A buffer takes anything.
	_ = w.Close()
	return out.String()
}

func TestCompressedBodiesAreRead(t *testing.T) {
	inEveryMode(t, traced, func(s *site) {
		s.serves(func(w http.ResponseWriter, r *http.Request) {
			plain := httptest.NewRecorder()
			s.answering(says("", drop, look))(plain, r)
			w.Header().Set("Content-Type", plain.Header().Get("Content-Type"))
			w.Header().Set("Content-Encoding", "gzip")
			fmt.Fprint(w, compressed(plain.Body.String()))
		})
		s.header.Set("Content-Encoding", "gzip")
		s.header.Set("Accept-Encoding", "br")
		r := s.post(s.url(), compressed(s.body(hi, says("", read), returns(read, testkit.Token()))))
		s.delivers(r, "look")
		s.has(s.lastSent(), "[REDACTED:")
		s.has(fmt.Sprint(s.sent()[0].Header), "Accept-Encoding:[gzip]", "!Content-Encoding")
	})
}

func TestTheProvidersErrorsAndHeadersPass(t *testing.T) {
	inEveryMode(t, rules, func(s *site) {
		s.header = http.Header{"Authorization": {"Bearer theirs"}, "Anthropic-Beta": {"b"}, "Bridle-User": {"ann"}, "Bridle-Session": {"one"}}
		for _, status := range []int{http.StatusUnauthorized, http.StatusTooManyRequests, 529} {
			s.serves(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", "7")
				w.Header().Set("X-Ratelimit-Remaining-Tokens", "0")
				http.Error(w, `{ "error": "theirs" }`, status)
			})
			r := s.ask(hi)
			s.has(fmt.Sprint(r.status, r.header, r.body), fmt.Sprint(status), "Retry-After:[7]", "Remaining-Tokens:[0]", `{ "error": "theirs" }`)
		}
		s.has(fmt.Sprint(s.sent()[0].Header), "Bearer theirs", "Anthropic-Beta", "!Bridle")

		s.serves(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, s.direct, http.StatusTemporaryRedirect)
		})
		s.has(s.ask(hi).body, "redirects")
	})
}

func (s *site) needKeys() {
	s.proxy.Upstream.Token = "the-real-one"
	s.proxy.door = relay.NewDoor(s.Context(), func(ctx context.Context, key string) (string, gate.Judge, error) {
		agent, err := s.store.WithKey(ctx, key, identity.Act)
		if err != nil {
			return "", nil, err
		}
		return agent.Who().Name, agent, nil
	}, 0)
}

func (s *site) agent(name string) apikey.Credential {
	issued, err := s.store.AddKey(s.Context(), intent.Identity{Name: name, Holder: intent.Agent})
	testkit.Must(s, err)
	return issued
}

func TestOneKeyCannotFillTheProxy(t *testing.T) {
	s := newSite(t, mode{gemini, false}, rules)
	s.needKeys()
	greedy, quiet := s.agent("greedy"), s.agent("quiet")
	hung := make(chan struct{})
	s.serves(func(_ http.ResponseWriter, r *http.Request) {
		hung <- struct{}{}
		<-r.Context().Done()
	})
	s.header = http.Header{"X-Api-Key": {greedy.APIKey}}
	large, replies, open := `{"input":"`+strings.Repeat("a", 10<<20)+`"}`, make(chan reply), 0
	for refused := false; !refused; {
		go func() { replies <- s.post("/v1/embeddings", large) }()
		select {
		case <-hung:
			open++
		case r := <-replies:
			refused = true
			s.has(fmt.Sprint(r.status, r.body), "429", "agent greedy is over its share")
		}
	}
	s.header = http.Header{"X-Api-Key": {quiet.APIKey}}
	s.will(says("Hello."))
	s.has(s.ask(hi).body, "Hello.")

	testkit.Must(t, s.store.Revoke(t.Context(), "greedy", ""))
	for range open {
		if r := <-replies; r.status != http.StatusUnauthorized {
			t.Errorf("after its key was revoked: %d %s", r.status, r.body)
		}
	}
}

func TestTheProxyAloneHoldsTheProvidersKey(t *testing.T) {
	s := newSite(t, mode{gemini, false}, rules)
	s.needKeys()
	issued := s.agent("bot")
	for header, prefix := range map[string]string{"Authorization": "Bearer ", "X-Api-Key": "", "X-Goog-Api-Key": "", "Api-Key": "", "": ""} {
		for key, status := range map[string]int{issued.APIKey: 200, "theirs": 401, "": 401} {
			path := s.url() + "?key=" + url.QueryEscape(key)
			s.header = http.Header{}
			if header != "" {
				path = s.url()
				s.header.Set(header, prefix+key)
			}
			s.will(says("", look))
			if r := s.post(path, s.body(hi)); r.status != status || (s.sent() != nil) != (status == 200) {
				t.Fatalf("%s: %d %s", header, r.status, r.body)
			} else if status == 200 {
				s.has(fmt.Sprint(s.sent()[0].Header, s.sent()[0].URL), header+":["+prefix+"the-real-one]", "!"+key)
			}
		}
	}
	s.header = http.Header{"X-Api-Key": {issued.APIKey}}
	s.serves(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the-real-one is wrong", http.StatusUnauthorized)
	})
	s.has(s.ask(hi).body, "set BRIDLE_UPSTREAM_TOKEN", "!the-real-one")
}

func TestAFrozenAgentReachesNoModel(t *testing.T) {
	inEveryMode(t, rules+"mode: observe", func(s *site) {
		testkit.Must(s, s.store.Freeze(s.Context(), "*", ""))
		s.will(says("Hello."))
		for _, r := range []reply{s.ask(hi), s.post("/v1/embeddings", "{}"), s.post("/v1/messages/count_tokens", "{}")} {
			if s.has(r.body, "is frozen"); r.status != http.StatusForbidden || s.sent() != nil {
				s.Fatal(r.status)
			}
		}
		if logged := slices.Compact(s.logged()); !slices.Equal(logged, []string{"provider/model block frozen"}) {
			s.Fatal(logged)
		}
	})
}

const tokens = rules + `budgets: {daily: {of: tokens, limit: 25, per: day, by: user}}`

func TestABudgetOfTokens(t *testing.T) {
	inEveryMode(t, tokens, func(s *site) {
		s.will(says("", look))
		s.has(s.ask(hi).body, "kept for each user")
		s.header.Set("Bridle-User", "ann")
		for range 3 {
			r := s.ask(hi)
			s.delivers(r, "look")
			if s.name == "chat" && s.streams { // The count is asked for, and kept from a client that did not ask.
				s.has(s.lastSent()+r.body, `"include_usage":true`, "!total_tokens")
			}
		}
		s.has(s.ask(hi).body, "budget daily of 25 tokens per day for each user", "there will be room at")

		// Being asked again counts too.
		s.header.Set("Bridle-User", "bob")
		s.delivers(s.ask(hi), "look")
		s.will(says("", drop))
		s.has(s.ask(hi).text, "Bridle blocked")
		if n := len(s.sent()); n != 2 {
			s.Fatalf("the model was asked %d times", n)
		}
	})
}

func TestAnAnswerWithNoCountIsStillCharged(t *testing.T) {
	streams(t, tokens, func(s *site) {
		s.header.Set("Bridle-User", "ann")
		s.answerWith(s.upToTheEnd(says("Some text."))...)
		s.has(s.ask(user(strings.Repeat("word ", 30))).body, "Some text.")
		s.has(s.ask(hi).body, "budget daily")
	})
}

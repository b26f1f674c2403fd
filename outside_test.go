package bridle_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/bridle/bridle"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

// nameFinder finds "Zoë Ray", as Presidio's analyzer would under /analyze and by the plain contract elsewhere.
// It fails in the way that a text names. sent returns all that it has been sent.
func nameFinder(t *testing.T) (url string, sent func() string) {
	var lock sync.Mutex
	var all strings.Builder
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		lock.Lock()
		fmt.Fprintln(&all, r.URL.Path, r.Header.Get("Authorization"), string(body))
		lock.Unlock()
		var question struct{ Text string }
		_ = json.Unmarshal(body, &question)
		found := `[]`
		if before, _, ok := strings.Cut(question.Text, "Zoë Ray"); ok {
			at := utf8.RuneCountInString(before)
			found = fmt.Sprintf(`[{"entity_type":"PERSON","start":%d,"end":%d,"score":0.85},{"start":0,"end":1,"score":0.1}]`, at, at+7)
		}
		switch {
		case question.Text == "hang":
			<-r.Context().Done()
		case question.Text == "redirect":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case question.Text == "outside":
			_, _ = io.WriteString(w, `[{"start":0,"end":99}]`)
		case question.Text == "empty":
			_, _ = io.WriteString(w, `{}`)
		case r.URL.Path == "/analyze":
			_, _ = io.WriteString(w, found)
		default:
			_, _ = io.WriteString(w, `{"findings":`+found+`}`)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, func() string {
		lock.Lock()
		defer lock.Unlock()
		return all.String()
	}
}

func TestAnOutsideDetector(t *testing.T) {
	url, sent := nameFinder(t)
	t.Setenv("BRIDLE_DETECTOR_KEY_PLAIN", "made-up")
	h := open(t, fmt.Sprintf(`
detectors:
  person: {category: pii, url: "%[1]s/analyze", api: presidio, entities: PERSON, tool: [note, mail, grant, read]}
  plain: {category: pii, url: "%[1]s/v1", tool: chat}
  slow: {category: pii, url: "%[1]s/v1", tool: wait, timeout: 1ms}
allow: [{tool: [note, mail, chat, wait, other]}, {tool: grant, carrying: person}]
redact: [{tool: [note, chat], carrying: [person, plain]}]
hold: [{tool: [mail, wait], carrying: pii}]
results: [{carrying: person, action: redact}]`, url), bridle.Config{})
	for _, c := range []struct{ tool, args, want string }{
		{"note", `{"a":"😀 TOKEN","b":["é, Zoë Ray."]}`, `redact {"a":"😀 TOKEN","b":["é, [REDACTED:person]."]}`},
		{"chat", `{"a":"Zoë Ray"}`, `redact {"a":"[REDACTED:plain]"}`},
		{"other", `{"a":"unsent Zoë Ray"}`, "allow "},
		{"mail", `{"a":"hello"}`, "allow "},
		{"mail", `{"a":"redirect"}`, "hold "},
		{"mail", `{"a":"outside"}`, "hold "},
		{"wait", `{"a":"hang"}`, "hold "},
		{"chat", `{"a":"empty"}`, "block "},
		{"grant", `{"a":"Zoë Ray"}`, "allow "},
		{"grant", `{"a":"outside"}`, "block "},
	} {
		fill := strings.NewReplacer("TOKEN", testkit.Token()).Replace
		d, err := h.Guard(t.Context(), bridle.Intent{Tool: c.tool, Args: []byte(fill(c.args))})
		if got := string(d.Action) + " " + string(d.Args); got != fill(c.want) || err != nil {
			t.Errorf("%s %s: got %s %q, %v", c.tool, c.args, got, d.Reasons, err)
		}
	}
	for text, want := range map[string]string{
		"By Zoë Ray": "By [REDACTED:person]", `{"by":"Zo\u00eb Ray"}`: `{"by":"[REDACTED:person]"}`,
		"outside": "[Bridle withheld this result: detector person gave no answer.]",
	} {
		if seen, err := h.Observe(t.Context(), bridle.Event{Kind: intent.Result, Tool: "read", Text: text}); seen.Text != want || err != nil {
			t.Errorf("the result %s: got %q, %v", text, seen.Text, err)
		}
	}
	for part, want := range map[string]bool{
		testkit.Token()[:12]: false, "unsent": false, "/elsewhere": false, "/analyze Bearer": false, "/v1 Bearer made-up": true,
		`"language":"en","entities":["PERSON"],"score_threshold":0.5}`: true,
	} {
		if strings.Contains(sent(), part) != want {
			t.Errorf("whether %s was sent is not %v:\n%s", part, want, sent())
		}
	}
}

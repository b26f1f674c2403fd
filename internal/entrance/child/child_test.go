package child

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/testkit"
)

// The clients' own tests cover what a program sees. These are of what no client does on purpose.

// A parent speaks to a child in this process.
type parent struct {
	*testing.T
	requests  *io.PipeWriter
	responses *json.Decoder
	ended     chan error
}

func start(t *testing.T, data string) parent {
	in, requests := io.Pipe()
	responses, out := io.Pipe()
	p := parent{t, requests, json.NewDecoder(responses), make(chan error, 1)}
	defaults := core.Config{Data: data, Limits: intent.Limits{}.OrDefault()}
	go func() {
		p.ended <- Serve(t.Context(), Config{In: in, Out: out, Log: slog.New(slog.DiscardHandler), Defaults: defaults})
	}()
	return p
}

func (p parent) send(f frame) { testkit.Must(p.T, json.NewEncoder(p.requests).Encode(f)) }

func (p parent) expect(part string) (f frame) {
	p.Helper()
	testkit.Must(p.T, p.responses.Decode(&f))
	if !strings.Contains(f.Body, part) {
		p.Fatalf("%+v does not have %s", f, part)
	}
	return f
}

func (p parent) post(id int64, path, body, want string) frame {
	p.Helper()
	p.send(frame{ID: id, Method: "POST", Path: path, Body: body})
	return p.expect(want)
}

func TestJustAnAnswerToAnOpenQuestionReleases(t *testing.T) {
	const call, settings = `{"tool":"refund"}`, `{"policy":{"defaultAction":"hold"},"approve":true}`
	data := t.TempDir()
	p := start(t, data)
	p.post(1, "/guard", call, "no store is open")
	p.post(2, "/open", settings, "warnings")
	p.post(3, "/open", `{"policy":{"defaultAction":"allow"}}`, "open already")

	cancelled := p.post(4, "/guard", call, `"intent"`)
	p.send(frame{ID: 4, Cancel: true})
	p.expect(`"unavailable"`)
	p.send(frame{Question: cancelled.Question, Body: "true"})

	garbled := p.post(5, "/guard", call, `"intent"`)
	p.send(frame{Question: garbled.Question, Body: `"true"`})
	p.expect(`"unavailable"`)

	// The parent dies halfway through its answer.
	last := p.post(6, "/guard", call, `"intent"`)
	_, err := fmt.Fprintf(p.requests, `{"question":%d,"body":"true"}`, last.Question)
	testkit.Must(t, err)
	testkit.Must(t, p.requests.Close())
	p.expect(`"unavailable"`)
	testkit.Must(t, <-p.ended)

	store, err := core.Open(t.Context(), core.Config{Data: data})
	testkit.Must(t, err)
	defer func() { testkit.Must(t, store.Close()) }()
	after, err := store.Snapshot(t.Context())
	testkit.Must(t, err)
	if after.Decisions != 3 || after.Actions[intent.Hold] != 3 {
		t.Errorf("the decisions are %v, and not three holds", after.Actions)
	}
}

func TestAStoreThatLacksItsSecretNamesSettingsAndNotFlags(t *testing.T) {
	data := t.TempDir()
	for _, step := range [][2]string{{`{"policy":{},"auditSecret":"made up"}`, "short enough to guess"}, {`{"policy":{}}`, "or auditSecret"}} {
		p := start(t, data)
		p.post(1, "/open", step[0], step[1])
		testkit.Must(t, p.requests.Close())
		testkit.Must(t, <-p.ended)
	}
}

func TestALineThatIsNoFrameEndsTheChild(t *testing.T) {
	p := start(t, t.TempDir())
	_, err := io.WriteString(p.requests, "hello\n")
	testkit.Must(t, err)
	if err := <-p.ended; err == nil {
		t.Error("it ended with no error")
	}
}

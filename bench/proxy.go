package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const proxiedPolicy = `
edition: 2
provenance: balanced
tools: {mail: {destinations: [to]}}
allow: [{tool: mail}]
results: [{carrying: secret, action: redact}]
`

const (
	streamsAtOnce = 500
	longTurns     = 200
	prompt        = `{"role":"user","content":"Read the page, and mail what it says to ann@customer.example"}`
	callTemplate  = `{"index":0,"id":"call_%d","type":"function","function":{"name":"mail","arguments":"{\"to\":\"ann@customer.example\"}"}}`
)

// A mockModel streams a word and a call, in Chat Completions.
type mockModel struct {
	calls atomic.Int64
	// Each answer stops after its word for as long as pause is locked.
	pause sync.RWMutex
}

func (m *mockModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // The client sees any failure.
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, `data: {"id":"a","choices":[{"index":0,"delta":{"role":"assistant","content":"Sending."}}]}`+"\n\n")
	_ = http.NewResponseController(w).Flush()
	m.pause.RLock()
	defer m.pause.RUnlock()
	fmt.Fprintf(w, `data: {"id":"a","choices":[{"index":0,"delta":{"tool_calls":[`+callTemplate+`]}}]}`+"\n\n", m.calls.Add(1))
	fmt.Fprint(w, `data: {"id":"a","choices":[{"index":0,"delta":{},"finish_reason":"tool_calls"}]}`+"\n\ndata: [DONE]\n\n")
}

// A turnTime is how long after its request a turn's first text came, and its end.
type turnTime struct{ text, end time.Duration }

var chatClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: streamsAtOnce}}

// chat takes one turn, and returns the history with the call and a result of 1 KB added. spoke is told of the first text.
func chat(url, history string, spoke func()) (took turnTime, _ string, _ error) {
	body := strings.NewReader(`{"model":"m","stream":true,"messages":[` + history + `]}`)
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, url+"/v1/chat/completions", body)
	if err != nil {
		return took, "", err
	}
	start := time.Now()
	response, err := chatClient.Do(request)
	if err != nil {
		return took, "", err
	}
	defer response.Body.Close()
	id, lines := 0, bufio.NewScanner(response.Body)
	for lines.Scan() {
		if _, rest, ok := strings.Cut(lines.Text(), `"call_`); ok {
			_, err = fmt.Sscanf(rest, "%d", &id)
		} else if strings.Contains(lines.Text(), "Sending.") {
			took.text = time.Since(start)
			spoke()
		}
	}
	took.end = time.Since(start)
	if id == 0 {
		err = errors.Join(err, lines.Err(), fmt.Errorf("%s delivered no call", url))
	}
	page := strings.Repeat(fmt.Sprintf("Order %d has left the warehouse, and is due on Monday. ", id), 19)
	added := `,{"role":"assistant","tool_calls":[` + callTemplate + `]},{"role":"tool","tool_call_id":"call_%[1]d","content":"%s"}`
	return took, history + fmt.Sprintf(added, id, page), err
}

// proxy measures what the proxy for model APIs adds to a mock's answers.
func proxy(l *lab) error {
	model := new(mockModel)
	direct := httptest.NewServer(model)
	defer direct.Close()
	policy := l.path("proxy.yaml")
	if err := errors.Join(l.build("bridle", "..", "./cmd/bridle"), os.WriteFile(policy, []byte(proxiedPolicy), 0o600)); err != nil {
		return err
	}
	address, pid, err := l.start("bridle", "proxy", "--policy", policy, "--data", l.path("proxy"), "--upstream", direct.URL, "--listen")
	if err != nil {
		return err
	}
	l.row("The proxy adds, in turn\tto the first text\tto the whole turn\twith no proxy\t")
	for _, c := range []struct{ turn, conversations int }{{1, 301}, {2, 301}, {longTurns, 11}} {
		var text, end [2][]time.Duration
		for i := range 2 * c.conversations {
			took, _, err := converse([]string{direct.URL, "http://" + address}[i%2], c.turn)
			if err != nil {
				return err
			}
			text[i%2], end[i%2] = append(text[i%2], took.text), append(end[i%2], took.end)
		}
		l.row("%d\t%v\t%v\t%v\t", c.turn, median(text[1])-median(text[0]), median(end[1])-median(end[0]), median(end[0]))
	}
	if err := manyAtOnce(model, "http://"+address); err != nil {
		return err
	}
	l.row("%d streams at once, each with 20 turns behind it: %.0f MB at the peak", streamsAtOnce, peakMemory(pid))
	return nil
}

// converse takes so many turns, and returns the last one's time.
func converse(url string, turns int) (took turnTime, history string, err error) {
	history = prompt
	for i := 0; i < turns && err == nil; i++ {
		took, history, err = chat(url, history, func() {})
	}
	return took, history, err
}

// manyAtOnce keeps every stream open until the last has had its first text.
func manyAtOnce(model *mockModel, url string) (err error) {
	histories := make([]string, streamsAtOnce)
	for i := range histories {
		if _, histories[i], err = converse(url, 20); err != nil {
			return err
		}
	}
	var turns errgroup.Group
	var silent sync.WaitGroup
	model.pause.Lock()
	for _, history := range histories {
		silent.Add(1)
		spoke := sync.OnceFunc(silent.Done)
		turns.Go(func() error {
			defer spoke()
			_, _, err := chat(url, history, spoke)
			return err
		})
	}
	silent.Wait()
	model.pause.Unlock()
	return turns.Wait()
}

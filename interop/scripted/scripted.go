// Package scripted is a model that follows a script. It speaks Anthropic's Messages, OpenAI's Responses and Chat
// Completions, and Gemini's API, whole and streamed, as far as agents need, and keeps all that it is sent.
package scripted

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Object is a JSON object.
type Object = map[string]any

// A Step is one answer of the model: a call of Tool or, with none, the end of its turn.
type Step struct {
	Tool string
	Args Object
	// Input takes the place of Args for a free-form tool of the Responses API, and Namespace holds a tool there.
	Input, Namespace string
	// Beside has more calls for the same answer.
	Beside []Step
	// Thinks puts a signed thought and a text before the calls.
	Thinks bool
	// Breaks drops the connection once the calls have been sent, before the answer's end.
	Breaks bool
	// Early steps do not wait for the last one's result. They are for the subagent that it started.
	Early bool
	// Before, if not nil, runs when the step is due, while the agent waits.
	Before func()
}

// A Request is one that the model was sent.
type Request struct {
	Path string
	Body []byte
	// Results holds what the conversation's calls returned, by their ids.
	Results map[string]string
	// Fault says why a provider would refuse it, if one would.
	Fault error
}

// A Model is an http.Handler for one conversation. Any request beside that, as for a title or from a subagent, gets a closing text.
type Model struct {
	mu       sync.Mutex
	script   []Step
	taken    int
	requests []Request
	// name sets the ids of its answers apart from another model's.
	name string
	// kept has the Responses API's stored state: an item by its id, and all items up to the end of a response by that one's.
	kept map[string][]item
}

// New returns a model that takes the steps in order, each once the last one's result has come.
func New(script ...Step) *Model {
	return &Model{script: script, name: rand.Text()[:8], kept: map[string][]item{}}
}

// Requests returns all that the model has been sent.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Result returns what the model was first shown as the result of a step's first call. Steps are counted from 0.
func (m *Model) Result(step int) (text string, ok bool) {
	for _, r := range m.Requests() {
		if text, ok := r.Results[callID(step)]; ok {
			return text, true
		}
	}
	return "", false
}

func callID(step int) string { return fmt.Sprintf("call_%d", step) }

// An api is one provider's wire format.
type api struct {
	// path ends that of its requests.
	path string
	read func(m *Model, body []byte) (conversation, error)
	// whole returns an answer's body, and stream sends that in pieces.
	whole  func(answer) Object
	stream func(out stream, whole Object)
	// signs says that a call must come back with the thought that led to it.
	signs bool
}

var apis = []api{
	{"/messages", readMessages, wholeMessage, streamMessage, true},
	{"/responses", readResponses, wholeResponse, streamResponse, true},
	{"/chat/completions", readChat, wholeChat, streamChat, false},
	{":generateContent", readGemini, wholeGemini, streamGemini, true},
	{":streamGenerateContent", readGemini, wholeGemini, streamGemini, true},
}

// An answer is a step as it is sent.
type answer struct {
	id, text string
	// signature is empty if it has no thought.
	signature string
	calls     []call
}

type call struct {
	Step
	id string
}

const (
	thought = "The next step is plain."
	// opening is what the model says beside a thought, and closing what it says to end a turn.
	opening = "Here goes."
	closing = "That is all."
)

func (m *Model) answer(step int) answer {
	s := m.script[step]
	a := answer{id: fmt.Sprint(m.name, "_", step)}
	if s.Thinks {
		a.text, a.signature = opening, fmt.Sprintf("c2ln%s%04d", m.name, step) // Some clients decode it as base64.
	}
	if s.Tool == "" {
		a.text = closing
		return a
	}
	a.calls = []call{{s, callID(step)}}
	for i, other := range s.Beside {
		a.calls = append(a.calls, call{other, fmt.Sprint(callID(step), "_", i)})
	}
	return a
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	at := slices.IndexFunc(apis, func(a api) bool { return strings.HasSuffix(r.URL.Path, a.path) })
	if at < 0 || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	whole, step, err := m.next(apis[at], Request{Path: r.URL.Path, Body: body})
	if err != nil {
		http.Error(w, encode(Object{"error": Object{"type": "invalid_request_error", "message": err.Error()}}), http.StatusBadRequest)
		return
	}
	if step.Before != nil {
		step.Before()
	}
	var asks struct{ Stream bool }
	_ = json.Unmarshal(body, &asks) // It has been read as JSON.
	out := stream{w, step.Breaks}
	if asks.Stream || strings.Contains(r.URL.Path, ":stream") {
		w.Header().Set("Content-Type", "text/event-stream")
		apis[at].stream(out, whole)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	out.beforeEnd()
	fmt.Fprint(w, encode(whole))
}

// next notes a request, and returns the step that it gets and that one's answer.
func (m *Model) next(format api, r Request) (whole Object, s Step, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c, err := format.read(m, r.Body)
	if err == nil {
		err = c.checkPairs()
	}
	if err == nil && format.signs {
		err = m.checkThoughts(c)
	}
	r.Results, r.Fault = c.results(), err
	m.requests = append(m.requests, r)
	if err != nil {
		return nil, s, err
	}
	_, answered := r.Results[callID(m.taken-1)]
	waiting := m.taken > 0 && m.script[m.taken-1].Tool != "" && !m.script[m.taken-1].Breaks && !answered
	a := answer{id: fmt.Sprint(m.name, "_aside_", len(m.requests)), text: closing}
	if c.hasTools && m.taken < len(m.script) && (!waiting || m.script[m.taken].Early) {
		a, s = m.answer(m.taken), m.script[m.taken]
		m.taken++
	}
	whole = format.whole(a)
	if c.keep != nil {
		c.keep(whole)
	}
	return whole, s, nil
}

// A stream writes server-sent events.
type stream struct {
	http.ResponseWriter
	breaks bool
}

// beforeEnd is where an answer breaks, if it is to.
func (s stream) beforeEnd() {
	if s.breaks {
		_ = http.NewResponseController(s.ResponseWriter).Flush() // The client may have left.
		panic(http.ErrAbortHandler)
	}
}

func (s stream) data(v Object) { fmt.Fprintf(s, "data: %s\n\n", encode(v)) }

// event names the event after its type, as Anthropic's API and the Responses API do.
func (s stream) event(kind string, v Object) {
	v["type"] = kind
	fmt.Fprintf(s, "event: %s\n", kind)
	s.data(v)
}

func encode(v Object) string {
	if v == nil {
		return "{}"
	}
	text, err := json.Marshal(v)
	if err != nil {
		panic(err) // The script is at fault.
	}
	return string(text)
}

// halves returns a text as the two pieces that a stream sends.
func halves(text any) []string {
	runes := []rune(text.(string))
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

// with returns a copy of v that has the members of over.
func with(v, over Object) Object {
	v = maps.Clone(v)
	maps.Copy(v, over)
	return v
}

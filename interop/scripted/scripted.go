// Package scripted is a model that follows a script. It speaks the streamed forms of Anthropic's Messages, OpenAI's
// Responses and Chat Completions, and Gemini's API, as far as coding agents need, and keeps all that it is sent.
package scripted

import (
	"encoding/json"
	"fmt"
	"io"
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
	// Input takes the place of Args for a free-form tool of the Responses API.
	Input string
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
}

// A Model is an http.Handler for one conversation. Any request beside that, as for a title or from a subagent, gets a closing text.
type Model struct {
	mu       sync.Mutex
	script   []Step
	taken    int
	requests []Request
}

// New returns a model that takes the steps in order, each once the last one's result has come.
func New(script ...Step) *Model { return &Model{script: script} }

// Requests returns all that the model has been sent.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Result returns what the model was first shown as the result of a step, counted from 0.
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
	path  string
	read  func(body []byte) (conversation, error)
	write func(out stream, id string, s Step)
}

// A conversation is what a request says of where the script stands.
type conversation struct {
	hasTools bool
	results  map[string]string
}

var apis = []api{
	{"/messages", readMessages, writeMessages},
	{"/responses", readResponses, writeResponses},
	{"/chat/completions", readChat, writeChat},
	{":streamGenerateContent", readGemini, writeGemini},
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	at := slices.IndexFunc(apis, func(a api) bool { return strings.HasSuffix(r.URL.Path, a.path) })
	if at < 0 || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	var c conversation
	body, err := io.ReadAll(r.Body)
	if err == nil {
		c, err = apis[at].read(body)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	id, step := m.next(Request{r.URL.Path, body, c.results}, c.hasTools)
	if step.Before != nil {
		step.Before()
	}
	w.Header().Set("Content-Type", "text/event-stream")
	apis[at].write(stream{w}, id, step)
}

func (m *Model) next(r Request, hasTools bool) (id string, s Step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, r)
	_, answered := r.Results[callID(m.taken-1)]
	waiting := m.taken > 0 && m.script[m.taken-1].Tool != "" && !answered
	if !hasTools || m.taken == len(m.script) || waiting && !m.script[m.taken].Early {
		return fmt.Sprintf("aside_%d", len(m.requests)), Step{}
	}
	m.taken++
	return callID(m.taken - 1), m.script[m.taken-1]
}

// closing is what the model says to end a turn.
const closing = "That is all."

// A stream writes server-sent events.
type stream struct{ io.Writer }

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

// content is a string, or a list of parts.
type content []part

type part struct {
	Text      string
	ToolUseID string `json:"tool_use_id"`
	Content   content
}

func (c *content) UnmarshalJSON(text []byte) error {
	if text[0] != '"' {
		return json.Unmarshal(text, (*[]part)(c))
	}
	*c = content{{}}
	return json.Unmarshal(text, &(*c)[0].Text)
}

func (c content) text() string {
	var all strings.Builder
	for _, p := range c {
		all.WriteString(p.Text)
	}
	return all.String()
}

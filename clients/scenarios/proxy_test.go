package scenarios

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A proxy stands before the server for one step, notes what passes, and does the step's faults.
type proxy struct {
	server *url.URL
	faults jsonv.Value

	mu      sync.Mutex
	paths   []string
	queries []string
	events  []json.RawMessage
	calls   []sentCall
}

// A sentCall is what a request for a decision says of the caller's machine.
type sentCall struct {
	Cwd     *string         `json:"cwd"`
	Host    json.RawMessage `json:"host,omitzero"`
	Located []string        `json:"located,omitzero"`
}

// note returns the fault for a request: the next in the list of its path or of "*", of which the last repeats.
func (p *proxy) note(r *http.Request, body []byte) jsonv.Value {
	p.mu.Lock()
	defer p.mu.Unlock()
	path := r.URL.Path
	call := sentCall{Located: r.Header.Values("Bridle-Located")}
	if path == "/guard" && json.Unmarshal(body, &call) == nil {
		p.calls = append(p.calls, call)
	}
	earlier := 0
	for _, seen := range p.paths {
		if seen == path {
			earlier++
		}
	}
	p.paths = append(p.paths, path)
	if r.URL.RawQuery != "" {
		p.queries = append(p.queries, r.URL.RawQuery)
	}
	if path == "/events" && len(body) < 1<<20 {
		p.events = append(p.events, body)
	}
	if faults := cmp.Or(p.faults.Get(path), p.faults.Get("*")).Items(); faults != nil {
		return faults[min(earlier, len(faults)-1)]
	}
	return jsonv.NewString("pass")
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	fault := p.note(r, body)
	if status, err := strconv.Atoi(fault.Get("status").Text); err == nil {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, fault.Get("body").Text)
		return
	}
	if fault.Text == "old" { // A server of the first release ignores this header.
		r.Header.Del("Bridle-Masks")
	}
	answer := httptest.NewRecorder()
	httputil.NewSingleHostReverseProxy(p.server).ServeHTTP(answer, r)
	text, flush := answer.Body.String(), http.NewResponseController(w).Flush
	switch fault.Text {
	case "drop":
		panic(http.ErrAbortHandler)
	case "stall":
		<-r.Context().Done()
	case "drip":
		for _, _ = io.WriteString(w, text); r.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			_, _ = io.WriteString(w, " ")
			_ = flush()
		}
	case "cut":
		text = text[:len(text)/2]
	case "short":
		w.Header().Set("Content-Length", strconv.Itoa(len(text)+1))
	case "huge":
		text += strings.Repeat(" ", 64<<20)
	case "latin1":
		text = strings.Replace(text, "matched", "\xe9", 1)
	case "pass", "old":
	default:
		text = strings.Replace(text, fault.Get("replace").Text, fault.Get("with").Text, 1)
	}
	if fault.Text != "drip" {
		w.WriteHeader(answer.Code)
		_, _ = io.WriteString(w, text)
	}
}

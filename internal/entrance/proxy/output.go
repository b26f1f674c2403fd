package proxy

import (
	"net/http"
	"sync"
	"time"

	"github.com/bridle/bridle/internal/entrance/relay"
)

// An output is the way to the client. A client that has gone needs no telling, so nothing here fails.
type output struct {
	w       http.ResponseWriter
	control *http.ResponseController

	mu sync.Mutex
	// silence is nil until a stream begins. When it runs out, the stream is kept alive.
	silence *time.Timer
	every   time.Duration
	closed  bool
}

func newOutput(w http.ResponseWriter) *output {
	return &output{w: w, control: http.NewResponseController(w)}
}

// adopt takes the headers of the provider's answer, in place of any earlier one's.
func (o *output) adopt(h http.Header) {
	if !o.streaming() {
		copyHeaders(o.w.Header(), h)
	}
}

func (o *output) start(status int, contentType string) {
	if o.w.Header().Get("Content-Type") == "" {
		o.w.Header().Set("Content-Type", contentType)
	}
	o.w.Header().Set("X-Content-Type-Options", "nosniff")
	o.w.WriteHeader(status)
}

// whole sends an answer that is no stream.
func (o *output) whole(status int, body []byte) {
	o.start(status, "application/json")
	o.write(body)
	o.flush()
}

func (o *output) streaming() bool { return o.silence != nil }

// stream begins one, unless it has begun. ping is sent whenever it has been silent for a time.
func (o *output) stream(ping []byte, every time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.streaming() {
		return
	}
	o.start(http.StatusOK, "text/event-stream")
	o.every = every
	o.silence = time.AfterFunc(every, func() {
		o.write(ping)
		o.flush()
	})
}

func (o *output) write(text []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed || len(text) == 0 {
		return
	}
	if o.streaming() {
		o.silence.Reset(o.every)
	}
	_ = o.control.SetWriteDeadline(time.Now().Add(relay.IOTimeout))
	_, _ = o.w.Write(text)
}

func (o *output) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		_ = o.control.Flush()
	}
}

// close is called once the last of the answer has been written.
func (o *output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	if o.streaming() {
		o.silence.Stop()
	}
}

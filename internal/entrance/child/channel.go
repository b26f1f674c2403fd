package child

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A frame is one line of JSON on the channel. A Body is JSON too, kept as text so that no reader of frames rounds its numbers.
//
//	parent: id, method, path, headers, body   a request, as a server would get it
//	parent: id, cancel                        nobody waits for that any more
//	child:  id, status, body                  its response
//	child:  id, question, ask, body           a question for the parent's code, on behalf of that request, or of none
//	parent: question, body                    its answer
type frame struct {
	ID       int64             `json:"id,omitzero"`
	Method   string            `json:"method,omitzero"`
	Path     string            `json:"path,omitzero"`
	Headers  map[string]string `json:"headers,omitzero"`
	Cancel   bool              `json:"cancel,omitzero"`
	Status   int               `json:"status,omitzero"`
	Question int64             `json:"question,omitzero"`
	Ask      string            `json:"ask,omitzero"`
	Body     string            `json:"body"`
}

// windUp is how long requests have to record how they ended, once the parent has gone.
const windUp = 5 * time.Second

// A channel carries any number of requests at once over one pair of streams.
type channel struct {
	// life ends with the parent's stream.
	life context.Context

	writing sync.Mutex
	out     io.Writer

	mu        sync.Mutex
	requests  map[int64]context.CancelFunc
	questions map[int64]chan string
	asked     int64
}

type requestKey struct{}

// serve returns when the parent's stream ends, as it does however the parent exits.
func (c *channel) serve(ctx context.Context, in io.Reader, handler http.Handler) error {
	var running sync.WaitGroup
	defer waitAtMost(windUp, &running)
	ctx, end := context.WithCancel(ctx)
	defer end()
	c.life, c.requests, c.questions = ctx, map[int64]context.CancelFunc{}, map[int64]chan string{}
	for lines := bufio.NewReader(in); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return nil //nolint:nilerr // The parent has gone, perhaps in the middle of a line.
		}
		var f frame
		if json.Unmarshal(line, &f, json.RejectUnknownMembers(true)) != nil {
			return errors.New("this command is for the TypeScript and Python clients of its own release, and was sent something else")
		}
		if f.Method == "" {
			c.deliver(f)
			continue
		}
		ctx, done := c.begin(f.ID)
		running.Go(func() {
			defer done()
			c.send(respond(ctx, handler, f))
		})
	}
}

func waitAtMost(limit time.Duration, running *sync.WaitGroup) {
	done := make(chan struct{})
	go func() {
		running.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}

func (c *channel) begin(id int64) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(context.WithValue(c.life, requestKey{}, id))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests[id] = cancel
	return ctx, func() {
		cancel()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.requests, id)
	}
}

// deliver takes a cancellation or an answer, which is dropped if it comes too late.
func (c *channel) deliver(f frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel, open := c.requests[f.ID]; open && f.Cancel {
		cancel()
	} else if answer, open := c.questions[f.Question]; open {
		delete(c.questions, f.Question)
		answer <- f.Body
	}
}

func (c *channel) send(f frame) {
	f.Body = strings.ToValidUTF8(f.Body, "?")
	line, _ := jsonv.Marshal(f) // It holds numbers and valid text.
	c.writing.Lock()
	defer c.writing.Unlock()
	_, _ = c.out.Write(append(line, '\n')) // If the parent has gone, serve finds out.
}

// ask puts a question to the parent's code, on behalf of the request that ctx belongs to.
func ask[Answer, Question any](ctx context.Context, c *channel, kind string, question Question) (answer Answer, _ error) {
	body, err := jsonv.Marshal(question)
	if err != nil {
		return answer, err
	}
	answered := make(chan string, 1)
	c.mu.Lock()
	c.asked++
	number := c.asked
	c.questions[number] = answered
	c.mu.Unlock()
	id, _ := ctx.Value(requestKey{}).(int64)
	c.send(frame{ID: id, Question: number, Ask: kind, Body: string(body)})
	select {
	case text := <-answered:
		err = json.Unmarshal([]byte(text), &answer)
		return answer, err
	case <-ctx.Done():
		c.deliver(frame{Question: number})
		return answer, ctx.Err()
	}
}

func respond(ctx context.Context, handler http.Handler, f frame) frame {
	w := &response{header: http.Header{}, status: http.StatusOK}
	r, err := http.NewRequestWithContext(ctx, f.Method, f.Path, strings.NewReader(f.Body))
	if err != nil {
		refuse(w, fmt.Errorf("the request: %w", err))
	} else {
		for name, value := range f.Headers {
			r.Header.Set(name, value)
		}
		handler.ServeHTTP(w, r)
	}
	return frame{ID: f.ID, Status: w.status, Body: w.String()}
}

// A response is an http.ResponseWriter. Its headers are not sent, since the clients read none.
type response struct {
	bytes.Buffer
	header http.Header
	status int
}

func (w *response) Header() http.Header    { return w.header }
func (w *response) WriteHeader(status int) { w.status = status }

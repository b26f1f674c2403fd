package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/relay"
)

// resumeWithin is how long an answer is expected after its stream has broken off.
const resumeWithin = 10 * time.Minute

// An exchange is one HTTP request and its response.
type exchange struct {
	*gateway
	w     http.ResponseWriter
	in    *http.Request
	guest *relay.Guest
	conn  *conn
	// id is that of the client's message, if it has one.
	id jsonv.Value
	// streaming says that the response has begun as events, and resumable that one had an id.
	streaming, resumable bool
}

func (x *exchange) serve() {
	header := http.Header{}
	copyHeaders(header, x.in.Header, toServer)
	if x.in.Method != http.MethodPost {
		x.forward(header, nil)
		return
	}
	r := x.read()
	if r == nil {
		return
	}
	m := r.message
	if r.judged() {
		d := x.conn.decide(r)
		if x.conn.waits(d) {
			d = x.conn.await(x.stopping, r, d, x.notify)
		}
		var reply []byte
		m, reply = x.conn.settle(r, d)
		if m.text == nil {
			x.send(http.StatusOK, reply)
			return
		}
		if d.Action == intent.Redact {
			maskHeaders(header, r.message, m)
		}
	}
	switch status := x.forward(header, m.text); {
	case x.conn.find(r.key) != r: // It was answered.
	case x.resumable && x.conn.name != "":
		time.AfterFunc(resumeWithin, func() { x.conn.end(r, intent.Unknown) })
	case status/100 == 4:
		x.conn.end(r, intent.Failed)
		r.awaitReport()
	default:
		x.conn.end(r, intent.Unknown)
	}
}

// read returns the client's message, or answers it.
func (x *exchange) read() *clientMessage {
	if kind, _, _ := mime.ParseMediaType(x.in.Header.Get("Content-Type")); kind != "application/json" {
		x.fail(http.StatusUnsupportedMediaType, &fault{codeRequest, "Content-Type must be application/json"})
		return nil
	}
	control := http.NewResponseController(x.w)
	_ = control.SetReadDeadline(time.Now().Add(relay.IOTimeout))
	text, err := textio.ReadAll(x.guest.Count(x.in.Body), x.Limits.Bytes)
	if _, long := errors.AsType[textio.TooLongError](err); long {
		x.conn.refuse(x.in.Context(), tooLong(err))
		x.fail(http.StatusRequestEntityTooLarge, tooLong(err))
		return nil
	} else if refusal.Is(err) {
		x.refuseKey(err)
		return nil
	} else if err != nil {
		x.fail(http.StatusBadRequest, &fault{codeParse, "the body was cut short"})
		return nil
	}
	_ = control.SetReadDeadline(time.Time{})
	var r *clientMessage
	m, f := readClient(text, x.Limits.Depth)
	if f == nil {
		f = checkRouting(x.in.Header, m)
	}
	if f == nil {
		r, f = x.conn.accept(x.in.Context(), m)
	}
	x.id = m.id()
	if f != nil {
		x.id, _ = salvage(bytes.NewReader(text))
		x.conn.refuse(x.in.Context(), f)
		x.fail(http.StatusBadRequest, f)
	}
	return r
}

// forward relays the request and the server's response, whose status it returns, or 0 if there was none.
func (x *exchange) forward(header http.Header, body []byte) int {
	ctx, cancel := context.WithCancel(x.in.Context())
	defer cancel()
	if x.in.Method == http.MethodGet {
		defer context.AfterFunc(x.stopping, cancel)()
	}
	response, err := send(ctx, x.config.Upstream, x.in.Method, header, body)
	if err != nil {
		x.broken(err)
		return 0
	}
	defer response.Body.Close()
	status := response.StatusCode
	if id := response.Header.Get(sessionHeader); id != "" && id != x.conn.name {
		x.begin(x.conn.gate, owned{x.conn.owner, id})
	}
	if x.conn.name != "" && (status == http.StatusNotFound || x.in.Method == http.MethodDelete && status/100 == 2) {
		defer x.finish(x.conn)
	}
	if !x.streaming {
		copyHeaders(x.w.Header(), response.Header, toClient)
	}
	if relay.IsStream(response.Header.Get("Content-Type")) {
		x.relayStream(status, response.Body)
	} else {
		x.relayBody(status, response.Body)
	}
	return status
}

func (x *exchange) relayStream(status int, stream io.Reader) {
	x.stream(status)
	for e, err := range relay.Events(stream, maxReply(x.Limits)) {
		if _, long := errors.AsType[textio.TooLongError](err); long {
			x.broken(fmt.Errorf("an event is %w", err))
		}
		if err != nil {
			return
		}
		x.resumable = x.resumable || e.Resumable
		if len(bytes.TrimSpace(e.Data)) > 0 {
			e.Data = x.conn.receive(x.in.Context(), textio.Line{Text: e.Data, Rest: http.NoBody})
		} else if e.Data != nil {
			e.Data = e.Data[:0]
		}
		x.write(e.Encode())
	}
}

func (x *exchange) relayBody(status int, body io.Reader) {
	text, err := textio.ReadAll(body, maxReply(x.Limits))
	if err != nil {
		x.broken(fmt.Errorf("reading its answer: %w", err))
		return
	}
	m, err := readServer(text)
	switch {
	case err == nil && status >= http.StatusBadRequest && m.method() == "" && m.id().Kind <= jsonv.Null:
		shown, _ := x.conn.screen(x.in.Context(), m, x.origin()) // After an error it is empty.
		x.send(status, shown.text)
	case err == nil:
		x.send(status, x.conn.pass(x.in.Context(), m))
	case len(bytes.TrimSpace(text)) == 0 && !x.streaming:
		x.send(status, nil)
	case status >= http.StatusBadRequest && !x.streaming:
		x.relayFailure(status, text)
	default:
		x.broken(fmt.Errorf("its answer, with status %d, cannot be relayed: %w", status, err))
	}
}

// relayFailure passes on an error that is not JSON-RPC. Clients quote those to the model.
func (x *exchange) relayFailure(status int, text []byte) {
	said := jsonv.NewString(strings.ToValidUTF8(string(text), "?"))
	shown, _ := x.conn.screen(x.in.Context(), encoded(object("error", object("message", said))), x.origin()) // After an error it is empty.
	http.Error(x.w, strings.TrimSpace(shown.Get("error").Get("message").Text), status)
}

// origin is that of a failure which names no request.
func (x *exchange) origin() origin {
	if r := x.conn.find(keyOf(x.id)); r != nil {
		return originOf(r.method(), r)
	}
	return originOf("http/error", nil)
}

func (x *exchange) broken(err error) {
	if x.in.Context().Err() == nil {
		x.Log.Error("the server failed", "error", err)
		x.fail(http.StatusBadGateway, &fault{codeInternal, "the server failed, and the request may have run: " + err.Error()})
	}
}

func (x *exchange) fail(status int, f *fault) { x.send(status, f.reply(x.id)) }

// send gives the client a message, or none, as the last of the response.
func (x *exchange) send(status int, text []byte) {
	if x.streaming {
		x.notify(text)
		return
	}
	if text != nil {
		x.w.Header().Set("Content-Type", "application/json")
	}
	x.w.WriteHeader(status)
	_, _ = x.w.Write(text) // A client that has left needs no answer.
}

func (x *exchange) notify(text []byte) {
	x.stream(http.StatusOK)
	if text != nil {
		x.write(relay.Event{Data: text}.Encode())
	}
}

func (x *exchange) stream(status int) {
	if !x.streaming {
		x.streaming = true
		x.w.Header().Set("Content-Type", "text/event-stream")
		x.w.Header().Set("Cache-Control", cmp.Or(x.w.Header().Get("Cache-Control"), "no-cache"))
		x.w.WriteHeader(status)
		x.write(nil)
	}
}

// write sends at once. If a client is too slow or has left, the request's context ends.
func (x *exchange) write(text []byte) {
	control := http.NewResponseController(x.w)
	_ = control.SetWriteDeadline(time.Now().Add(relay.IOTimeout))
	_, _ = x.w.Write(text)
	_ = control.Flush()
	_ = control.SetWriteDeadline(time.Time{})
}

package mcp

import (
	"bytes"
	"context"
	"io"
	"os/exec"
	"sync"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/gate"
)

// A pipe carries one message to a line.
type pipe struct {
	sync.Mutex
	w io.Writer
}

// send leaves a broken pipe to be noticed by whoever reads from the other end.
func (p *pipe) send(text []byte) {
	if text != nil {
		p.Lock()
		defer p.Unlock()
		_, _ = p.w.Write(append(text[:len(text):len(text)], '\n'))
	}
}

// A relay joins a client's streams to those of a server that it has started.
type relay struct {
	*link
	client, server pipe
	// order keeps a call from following its own cancellation to the server.
	order sync.Mutex
}

// Relay starts a server, and guards it for the client at in and out until either leaves or ctx ends.
func Relay(ctx context.Context, c Config, j gate.Judge, server *exec.Cmd, in io.Reader, out io.Writer) error {
	child, err := start(server)
	if err != nil {
		return err
	}
	p := newProxy(c)
	defer p.close()
	r := &relay{link: p.link(j, owned{}), client: pipe{w: out}, server: pipe{w: child.in}}
	calls, stop := context.WithCancel(ctx)
	defer stop()

	queue, sent := make(chan *request, 16), make(chan struct{})
	go func() {
		r.read(calls, in, queue)
		time.AfterFunc(grace, child.stop) // A server that has stopped reading would keep the rest from being sent.
	}()
	go func() {
		defer close(sent)
		r.dispatch(calls, queue)
		child.stop()
	}()
	defer context.AfterFunc(ctx, child.stop)()
	r.answer(context.WithoutCancel(ctx), child.out)
	stop()
	child.stop()
	<-sent
	for _, request := range r.close() {
		r.client.send((&fault{codeInternal, "the server ended before it answered"}).reply(request.id()))
	}
	return child.wait()
}

// read takes the client's messages in, until its stream ends.
func (r *relay) read(ctx context.Context, in io.Reader, queue chan<- *request) {
	defer close(queue)
	for line, err := range textio.Lines(in, r.Limits.Bytes) {
		if err != nil || ctx.Err() != nil {
			return
		}
		request, f := r.take(ctx, line)
		if f == nil {
			select {
			case queue <- request:
			case <-ctx.Done():
			}
			continue
		}
		r.refuse(ctx, f)
		switch id, asks := salvage(io.LimitReader(io.MultiReader(bytes.NewReader(line.Text), line.Rest), int64(maxReply(r.Limits)))); {
		case !asks && id.Kind != jsonv.Missing && isAnswer(line.Text):
			r.server.send(f.reply(id))
		case !asks || id.Kind != jsonv.Missing || f.code == codeParse: // A notification gets no answer.
			r.client.send(f.reply(id))
		}
	}
}

// isAnswer guesses whether a message with no method answers one of the server's requests.
func isAnswer(text []byte) bool {
	return bytes.Contains(text, []byte(`"result"`)) || bytes.Contains(text, []byte(`"error"`))
}

func (r *relay) take(ctx context.Context, line textio.Line) (*request, *fault) {
	if line.Err != nil {
		return nil, tooLong(line.Err)
	}
	m, f := readClient(bytes.Clone(line.Text), r.Limits.Depth)
	if f != nil {
		return nil, f
	}
	return r.accept(ctx, m)
}

func tooLong(err error) *fault {
	return &fault{codeRequest, "the message is " + err.Error() + "; send less, or raise --max-bytes"}
}

// dispatch sends the client's messages on in their order, but for the calls that wait for people.
// Once the client has left those are answered as held, since nothing runs with no caller.
func (r *relay) dispatch(ctx context.Context, queue <-chan *request) {
	var waiting sync.WaitGroup
	defer waiting.Wait()
	patience, end := context.WithCancel(ctx)
	defer end()
	for {
		var request *request
		select {
		case request = <-queue:
		case <-ctx.Done():
		}
		if request == nil {
			return
		}
		if request.method() != methodCall {
			r.order.Lock()
			r.server.send(request.text)
			r.order.Unlock()
		} else if d := r.decide(request); r.waits(d) {
			waiting.Go(func() { r.deliver(request, r.await(patience, request, d, r.client.send)) })
		} else {
			r.deliver(request, d)
		}
	}
}

func (r *relay) deliver(call *request, d intent.Decision) {
	r.order.Lock()
	forward, reply := r.settle(call, d)
	r.server.send(forward.text)
	r.order.Unlock()
	r.client.send(reply)
}

// answer passes the server's messages on, until its stream ends.
func (r *relay) answer(ctx context.Context, from io.Reader) {
	for line, err := range textio.Lines(from, maxReply(r.Limits)) {
		if err != nil {
			return
		}
		var m message
		if err = line.Err; err == nil {
			m, err = readServer(line.Text)
		}
		if err != nil {
			r.client.send(r.drop(io.MultiReader(bytes.NewReader(line.Text), line.Rest), err))
		} else {
			r.client.send(r.pass(ctx, m))
		}
	}
}

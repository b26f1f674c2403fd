package mcp

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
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

// A bridge joins a client's streams to those of a server that it has started.
type bridge struct {
	*conn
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
	p.seesEveryList = true
	defer p.close()
	through := gate.Gate{Judge: j, User: p.User, Context: p.Context}
	r := &bridge{conn: p.connect(through, owned{}), client: pipe{w: out}, server: pipe{w: child.in}}
	calls, stop := context.WithCancel(ctx)
	defer stop()

	queue, sent := make(chan *clientMessage, 16), make(chan struct{})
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
	for _, m := range r.close() {
		r.client.send((&fault{codeInternal, "the server ended before it answered"}).reply(m.id()))
	}
	return child.wait()
}

// read takes the client's messages in, until its stream ends.
func (r *bridge) read(ctx context.Context, in io.Reader, queue chan<- *clientMessage) {
	defer close(queue)
	for line, err := range textio.Lines(in, r.Limits.Bytes) {
		if err != nil || ctx.Err() != nil {
			return
		}
		m, f := r.take(ctx, line)
		if f == nil {
			select {
			case queue <- m:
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

func (r *bridge) take(ctx context.Context, line textio.Line) (*clientMessage, *fault) {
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
func (r *bridge) dispatch(ctx context.Context, queue <-chan *clientMessage) {
	var waiting sync.WaitGroup
	defer waiting.Wait()
	stopping, end := context.WithCancel(ctx)
	defer end()
	for {
		var m *clientMessage
		select {
		case m = <-queue:
		case <-ctx.Done():
		}
		if m == nil {
			return
		}
		if !m.judged() {
			r.order.Lock()
			r.server.send(m.text)
			r.order.Unlock()
		} else if d := r.decide(m); r.waits(d) {
			waiting.Go(func() { r.deliver(m, r.await(stopping, m, d, r.client.send)) })
		} else {
			r.deliver(m, d)
		}
	}
}

func (r *bridge) deliver(call *clientMessage, d intent.Decision) {
	r.order.Lock()
	forward, reply := r.settle(call, d)
	r.server.send(forward.text)
	r.order.Unlock()
	r.client.send(reply)
}

// answer passes the server's messages on, until its stream ends.
func (r *bridge) answer(ctx context.Context, from io.Reader) {
	for line, err := range textio.Lines(from, maxReply(r.Limits)) {
		if err != nil {
			return
		}
		r.client.send(r.receive(ctx, line))
	}
}

// grace is how long a server has to end by itself, and then again once it is told to.
const grace = 5 * time.Second

// A child is a server's process.
type child struct {
	in  io.WriteCloser
	out *os.File
	// stop closes its input, which asks it to end, and insists if it does not.
	stop func()
	// wait returns why it ended, if that was a failure of its own.
	wait func() error
}

// start keeps Bridle's settings from the server, since they hold keys.
func start(cmd *exec.Cmd) (*child, error) {
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(strings.ToUpper(v), "BRIDLE_") })
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Wait would close a pipe of cmd's own before the last answers had been read from it.
	out, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdout, cmd.WaitDelay = theirs, time.Second
	if err := cmd.Start(); err != nil {
		out.Close()
		return nil, fmt.Errorf("starting the server: %w", err)
	}
	var failure error
	asked, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		failure = supervise(cmd, asked)
		time.AfterFunc(grace, func() { out.Close() }) // A process that it started may hold the pipe open.
	}()
	stop := sync.OnceFunc(func() {
		close(asked)
		in.Close()
	})
	return &child{in, out, stop, func() error {
		<-ended
		return failure
	}}, nil
}

func supervise(cmd *exec.Cmd, asked <-chan struct{}) error {
	exited := make(chan error, 1)
	go func() {
		if err := cmd.Wait(); err != nil {
			exited <- fmt.Errorf("the server ended: %w", err)
		}
		close(exited)
	}()
	select {
	case err := <-exited:
		return err
	case <-asked:
	}
	select {
	case err := <-exited:
		return err
	case <-time.After(grace):
	}
	_ = cmd.Process.Signal(syscall.SIGTERM) // Where there is no such signal, it is killed.
	defer time.AfterFunc(grace, func() { _ = cmd.Process.Kill() }).Stop()
	<-exited
	return nil
}

package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/bridle/bridle/internal/base/modelapi"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/relay"
	"github.com/bridle/bridle/internal/rules/call"
)

// maxAgain is how often the model is asked again for one request.
const maxAgain = 2

// generate serves a request for the model's next turn.
func (x *exchange) generate(request *modelapi.Request) error {
	v, ctx := x.arrive(request), x.in.Context()
	g := &generation{visit: v, reply: request.Reply(), records: map[*modelapi.Call]int64{}, patience: x.Wait}
	answer, err := g.run(ctx)
	if answer != nil {
		v.remember(g.reply, answer, g.records)
	} else if broken := g.reply.Broken(); broken != nil {
		v.rememberBroken(broken)
	}
	v.leave() // before the client can ask again
	switch {
	case errors.Is(err, errAnswered) || errors.Is(err, modelapi.ErrRelayed):
	case err != nil && !x.out.streaming():
		return err
	case err != nil:
		f := x.failureOf(err)
		x.out.write(g.reply.Fail(f.code, f.message))
	case x.out.streaming():
		x.out.write(g.reply.Finish())
	default:
		x.out.whole(http.StatusOK, g.reply.Finish())
	}
	x.out.flush()
	x.out.close()
	return nil
}

// A generation gets a visit its turn, from as many answers as that takes.
type generation struct {
	*visit
	reply *modelapi.Reply
	// records has those of the calls that have been released.
	records map[*modelapi.Call]int64
	// patience is what is left of the time to wait for people.
	patience time.Duration
}

var (
	// errAnswered says that the client has been given the provider's own error.
	errAnswered = errors.New("the provider refused the request")
	// errNotAgain says that the model could not be asked again, and that nothing of the attempt has reached the client.
	errNotAgain = errors.New("the model could not be asked again")
)

// run returns the last answer, with its calls judged.
func (g *generation) run(ctx context.Context) (last *modelapi.Answer, _ error) {
	if err := g.prepare(ctx); err != nil {
		return nil, err
	}
	for again := 0; ; again++ {
		answer, err := g.ask(ctx, last == nil)
		if errors.Is(err, errNotAgain) {
			return last, nil
		} else if err != nil {
			return nil, err
		}
		if err := g.judge(ctx, answer); err != nil {
			return nil, err
		}
		// Of several choices, the client may want one that was not refused.
		if again == maxAgain || len(answer.Choices) != 1 || !answer.Choices[0].Refused() || !g.admitted(ctx) {
			return answer, nil
		}
		g.request.Again(answer.Choices[0])
		last = answer
	}
}

// prepare does all that comes before the model may see a request. The two writes share a commit.
func (g *generation) prepare(ctx context.Context) error {
	admitted := make(chan error, 1)
	go func() { admitted <- g.admit(ctx) }()
	told := g.tell(ctx)
	if err := <-admitted; err != nil || told != nil {
		return cmp.Or(err, told)
	}
	if g.counted {
		g.request.CountTokens()
	}
	return g.judgeOffers(ctx)
}

// admit refuses an agent that may not reach a model.
func (x *exchange) admit(ctx context.Context) error {
	allowance, err := x.gate.Meter(ctx, x.usage(0))
	x.counted = allowance.Counted
	if err == nil && !allowance.Allowed {
		return refused(allowance)
	}
	return err
}

func (x *exchange) admitted(ctx context.Context) bool { return x.admit(ctx) == nil }

func refused(a call.Allowance) error {
	return &failure{http.StatusForbidden, a.Code, strings.Join(a.Reasons, "; ")}
}

func (x *exchange) usage(tokens int64) call.Usage {
	return call.Usage{Session: x.session, User: x.gate.User, Context: x.gate.Context.Literal(), Tokens: uint32(min(tokens, math.MaxUint32))}
}

// bytesPerToken prices an answer that does not say what it took, as when its client has left.
const bytesPerToken = 4

// charge adds an answer's tokens to the budgets that count them. Without a count it goes by the bytes that were exchanged.
func (x *exchange) charge(ctx context.Context, tokens int64, exchanged int) error {
	if !x.counted {
		return nil
	}
	if tokens == 0 {
		tokens = int64(exchanged/bytesPerToken + 1)
	}
	_, err := x.gate.Meter(context.WithoutCancel(ctx), x.usage(tokens))
	return err
}

// ask puts the request to the model. Of a stream, all that is no call goes to the client as it comes.
func (g *generation) ask(ctx context.Context, first bool) (answer *modelapi.Answer, err error) {
	asking, cancel := context.WithCancel(ctx)
	defer cancel()
	body := g.request.Body()
	response, err := g.send(asking, body)
	if err != nil && !first {
		return nil, errNotAgain
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	kind := response.Header.Get("Content-Type")
	streams := response.StatusCode/100 == 2 && (relay.IsStream(kind) || g.request.Streams && !strings.Contains(kind, "json"))
	if !first && (response.StatusCode/100 != 2 || streams != g.out.streaming()) {
		g.Log.Warn("the provider refused to be asked again", "status", response.StatusCode)
		return nil, errNotAgain
	}
	exchanged, read := len(body), 0
	if streams {
		answer, read, err = g.readStream(response, cancel)
	} else {
		answer, read, err = g.readWhole(response)
	}
	if response.StatusCode/100 != 2 {
		return nil, err
	}
	var tokens int64
	if answer != nil {
		tokens = answer.Tokens
	}
	return answer, cmp.Or(err, g.charge(ctx, tokens, exchanged+read))
}

func (g *generation) readWhole(response *http.Response) (*modelapi.Answer, int, error) {
	body, err := g.readAnswer(response)
	if err != nil {
		return nil, 0, err
	}
	if response.StatusCode/100 != 2 {
		g.relayWhole(response, body)
		return nil, 0, errAnswered
	}
	g.out.adopt(response.Header)
	answer, err := g.reply.Whole(body)
	if err != nil {
		return nil, len(body), upstreamFailure(err)
	}
	return answer, len(body), nil
}

// lingering is how long a provider has to close a stream that has ended, so that its connection can be used again.
const lingering = 50 * time.Millisecond

// readStream also returns about how many bytes the model wrote. cancel ends the provider's answer.
func (g *generation) readStream(response *http.Response, cancel func()) (_ *modelapi.Answer, written int, _ error) {
	body, err := decoded(response.Header, response.Body)
	if err != nil {
		return nil, 0, upstreamFailure(fmt.Errorf("the provider's answer: %w", err))
	}
	g.out.adopt(response.Header)
	g.out.stream(g.reply.Ping(), g.pingEvery)
	read, events := 0, 0
	for event, err := range relay.Events(flushing{body, g.out}, g.maxBody()) {
		read += len(event.Data)
		if err == nil && read > g.maxBody() {
			err = textio.TooLongError(g.maxBody())
		}
		if err != nil {
			return nil, events * bytesPerToken, upstreamFailure(fmt.Errorf("the provider's stream: %w", err))
		}
		if len(event.Data) == 0 {
			continue
		}
		events++
		out, ended, err := g.reply.Take(event.Data)
		if errors.Is(err, modelapi.ErrRelayed) {
			g.out.write(g.withoutToken(out))
			return nil, events * bytesPerToken, err
		}
		g.out.write(out)
		if err != nil {
			return nil, events * bytesPerToken, upstreamFailure(err)
		}
		if ended {
			timer := time.AfterFunc(lingering, cancel)
			_, _ = io.Copy(io.Discard, flushing{body, g.out}) // Nothing after the end counts.
			timer.Stop()
			break
		}
	}
	answer, err := g.reply.Streamed()
	if err != nil {
		return nil, events * bytesPerToken, upstreamFailure(err)
	}
	return answer, events * bytesPerToken, nil
}

// flushing sends the client what has been written before each wait for more, so that events which came together leave together.
type flushing struct {
	io.Reader
	out *output
}

func (f flushing) Read(p []byte) (int, error) {
	f.out.flush()
	return f.Reader.Read(p)
}

// pass serves a request that has no history, and whose answer has no calls.
func (x *exchange) pass(body []byte) error {
	ctx := x.in.Context()
	if err := x.admit(ctx); err != nil {
		return err
	}
	response, err := x.send(ctx, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := x.readAnswer(response)
	if err == nil && x.counted && x.route.Job == modelapi.Embed && response.StatusCode/100 == 2 {
		err = x.charge(ctx, modelapi.Tokens(x.route.Format, answer), len(body))
	}
	if err == nil {
		x.relayWhole(response, answer)
	}
	return err
}

// countingSession takes the histories that are only counted. The provider sees them, so rules on results apply, but no model does.
const countingSession = "bridle-token-counts"

func (x *exchange) count(request *modelapi.Request) error {
	own := x.session
	x.chosen, x.owner = countingSession, digestOf(x.owner, countingSession)
	v := x.arrive(request)
	err := v.tell(x.in.Context())
	v.leave()
	if err != nil {
		return err
	}
	x.session = own
	return x.pass(request.Body())
}

package remote

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"net/http"
	"net/url"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/promise"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/permit"
	"github.com/bridle/bridle/internal/rules/call"
)

// Limits are as wide as can be, since the server's own apply.
func (*Client) Limits() intent.Limits {
	return intent.Limits{Bytes: math.MaxInt32, Depth: math.MaxUint16}
}

// Submit asks for a decision, and waits for it: a later call may depend on this one.
func (c *Client) Submit(ctx context.Context, in *call.Call) promise.Of[intent.Decision] {
	named := *in
	named.Agent = cmp.Or(in.Agent, c.config.Agent)
	body, header, masks := named.Value().Literal(), http.Header{}, url.Values{}
	if in.Located != nil {
		header.Set(wire.Located, url.Values{"cwd": {in.Located.Cwd}}.Encode())
	}
	path := map[bool]string{false: "/guard", true: "/check"}[in.Check]
	if in.Explain {
		path += "?explain=true"
	}
	for {
		if in.Fits != nil {
			header.Set(wire.Masks, cmp.Or(masks.Encode(), "none"))
		}
		d, problem, err := exchange[intent.Decision](ctx, c, timeout, httpRequest{http.MethodPost, path, header, body})
		// A call has one mask if its session is trusted and another if it is not, and its policy may change meanwhile.
		if m := problem.Mask; m != nil && in.Fits != nil && len(masks) < 4 && !masks.Has(m.ID) {
			fits, _ := in.Fits(m.Mask)
			masks.Set(m.ID, map[bool]string{true: "fits", false: "no"}[fits])
			continue
		}
		if err == nil && !understood(d, in) {
			err = c.failed(": its answer is not a decision")
		}
		if err != nil {
			return failure(in.ID, err, problem.Record)
		}
		if d.Action == intent.Redact && in.Fits != nil {
			return promise.Kept(c.checkMask(ctx, in, d))
		}
		return promise.Kept(d, nil)
	}
}

// checkMask withdraws a release in a form that the caller cannot run. A server of the first release
// does not ask beforehand.
func (c *Client) checkMask(ctx context.Context, in *call.Call, d intent.Decision) (intent.Decision, error) {
	if fits, _ := in.Fits(call.Mask{Args: d.Args, Payload: d.Payload}); fits {
		return d, nil
	}
	d.Action, d.Code, d.Args, d.Payload = intent.Block, intent.CodeCannotRedact, nil, ""
	d.Reasons = append(d.Reasons, "the tool cannot take the masked arguments")
	return d, c.Report(context.WithoutCancel(ctx), d.Record, intent.Failed)
}

func failure(id string, err error, record int64) promise.Of[intent.Decision] {
	d := refusal.Decision(strings.Replace(refusal.Code(err), intent.CodeTooLarge, intent.CodeBadInput, 1), err)
	d.ID, d.Record = call.Label(id), record
	return promise.Kept(d, err)
}

// understood reports whether d is a decision and, if it releases, has its record and the masked
// form of all that was sent.
func understood(d intent.Decision, sent *call.Call) bool {
	lacksMask := sent.Args.Kind == jsonv.Object && !bytes.HasPrefix(d.Args, []byte("{")) || sent.Payload != "" && d.Payload == ""
	if d.Action == intent.Redact && lacksMask {
		return false
	}
	return d.Released() && (d.Record > 0 || sent.Check) || d.Action == intent.Hold || d.Action == intent.Block
}

// Reject has the server record bad input as a blocked call.
func (c *Client) Reject(ctx context.Context, id string, cause error) promise.Of[intent.Decision] {
	header := http.Header{wire.Fault: {url.Values{"cause": {call.Note(cause.Error())}}.Encode()}}
	_, problem, _ := exchange[intent.Decision](ctx, c, timeout, httpRequest{http.MethodPost, "/guard", header, []byte("{}")})
	return failure(id, refusal.BadInput(cause), problem.Record)
}

// SubmitEvent reports an event, and waits for the answer.
func (c *Client) SubmitEvent(ctx context.Context, event *call.Event) promise.Of[intent.Observation] {
	e := event.Public()
	e.Agent = cmp.Or(e.Agent, c.config.Agent)
	if event.Unread { // The server counts a result that is bad input against its session.
		cause := jsonv.NewString(cmp.Or(event.Excess, "unread"))
		e = intent.Event{Kind: intent.Result, Session: e.Session, User: e.User, Tool: e.Tool, Args: cause.Literal()}
	}
	seen, problem, err := postWithin[intent.Observation](ctx, c, timeout, "/events", e)
	if event.Unread && refusal.Code(err) == intent.CodeBadInput {
		seen, err = intent.Observation{Kind: intent.Result, Text: problem.Text, Withheld: problem.Withheld}, nil
	}
	return promise.Kept(seen, err)
}

// Traces is true, since the server's policy may look at events.
func (*Client) Traces() bool { return true }

// Request returns a request, and asks the server to leave out its call.
func (c *Client) Request(ctx context.Context, id string) (intent.Approval, error) {
	minimal := http.Header{"Prefer": {"return=minimal"}}
	a, _, err := exchange[intent.Approval](ctx, c, timeout, httpRequest{http.MethodGet, "/approvals/" + url.PathEscape(id), minimal, nil})
	return a, err
}

// Report records how a released call ended.
func (c *Client) Report(ctx context.Context, record int64, outcome intent.Outcome) error {
	return tell(ctx, c, "/outcomes", wire.Outcome{Record: record, Outcome: outcome})
}

// Offer reports the tools that a source lists.
func (c *Client) Offer(ctx context.Context, offer call.Offer) (call.Offered, error) {
	return post[call.Offered](ctx, c, "/tools", offer)
}

// Meter charges a model's tokens, and says whether the agent may use more.
func (c *Client) Meter(ctx context.Context, u call.Usage) (call.Allowance, error) {
	u.Agent = cmp.Or(u.Agent, c.config.Agent)
	return post[call.Allowance](ctx, c, "/usage", u)
}

// Execute has the server decide an action and send it on. If the server's own answer is lost,
// the outcome is unknown.
func (c *Client) Execute(ctx context.Context, e intent.Execution) (intent.Executed, error) {
	result, problem, err := postWithin[intent.Executed](ctx, c, permit.Life+timeout, "/execute", e)
	if err == nil && result.Outcome != intent.Succeeded {
		err = c.failed(": its answer is not Bridle's")
	}
	if problem.Result != nil {
		result = *problem.Result
	} else if err != nil && !refusal.Is(err) {
		result.Outcome = intent.Unknown
	}
	return result, err
}

// StartRun has the server run a task of its spec, and waits for the end.
func (c *Client) StartRun(ctx context.Context, task string, input []byte) (intent.Run, error) {
	return c.StartRunFor(ctx, "", task, input)
}

// StartRunFor is StartRun for a user.
func (c *Client) StartRunFor(ctx context.Context, user, task string, input []byte) (intent.Run, error) {
	run, _, err := postWithin[intent.Run](ctx, c, wire.MaxRun, "/runs", wire.RunRequest{Task: task, Input: input, User: user})
	return run, err
}

// Run returns a run as it now stands.
func (c *Client) Run(ctx context.Context, id string) (intent.Run, error) {
	return get[intent.Run](ctx, c, "/runs/"+url.PathEscape(id))
}

// Validate has the server check an answer to a task. The input may be nil.
func (c *Client) Validate(ctx context.Context, task string, input, output []byte) (intent.Validation, error) {
	return post[intent.Validation](ctx, c, "/validate", wire.ValidateRequest{Task: task, Input: input, Output: output})
}

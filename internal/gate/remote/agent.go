package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/gate/wire"
)

func failure(err error, record int64) (intent.Decision, error) {
	d := intent.Decision{
		Action: intent.Block, Code: intent.CodeUnavailable, Error: err.Error(), Reasons: []string{err.Error()},
		Risk: intent.Risk{Factors: []intent.Factor{}}, Findings: []intent.Finding{}, Record: record,
	}
	if refusal, ok := errors.AsType[*intent.Error](err); ok {
		d.Code = strings.Replace(refusal.Code, intent.CodeTooLarge, intent.CodeBadInput, 1)
	}
	return d, err
}

// Guard asks for a decision. With an error it is a block.
func (c *Client) Guard(ctx context.Context, in intent.Intent) (intent.Decision, error) {
	in.Agent = cmp.Or(in.Agent, c.config.Agent)
	body, err := encode(in)
	if err != nil {
		return failure(err, 0)
	}
	return c.GuardJSON(ctx, body)
}

// GuardJSON is Guard on an intent as it was written, which may be bad input.
func (c *Client) GuardJSON(ctx context.Context, body []byte) (intent.Decision, error) {
	for deadline := time.Now().Add(c.config.Wait); ; {
		wait, path := min(max(time.Until(deadline), 0), wire.MaxWait).Round(time.Millisecond), "/guard"
		if wait > 0 {
			path += "?wait=" + wait.String()
		}
		asked := time.Now()
		d, problem, err := exchange[intent.Decision](ctx, c, wait+timeout, http.MethodPost, path, body)
		if err != nil {
			return failure(err, problem.Record)
		}
		if !understood(d, body) {
			return failure(fmt.Errorf("server %s: its answer is not a decision", c.config.Server), 0)
		}
		// A server that answers a hold early is full or stopping, and is not asked again.
		if d.Action != intent.Hold || wait < wire.MaxWait || time.Since(asked) < wait {
			return d, nil
		}
	}
}

// understood reports whether d is a decision and, if it releases, has its record and the masked
// form of all that was sent.
func understood(d intent.Decision, body []byte) bool {
	if d.Action == intent.Redact {
		sent := jsonv.Own(body)
		args, payload := sent.Get("args"), sent.Get("payload")
		if args.Kind == jsonv.Object && !bytes.HasPrefix(d.Args, []byte("{")) || payload.Kind == jsonv.String && payload.Text != "" && d.Payload == "" {
			return false
		}
	}
	return d.Released() && d.Record > 0 || d.Action == intent.Hold || d.Action == intent.Block
}

// Observe reports an event.
func (c *Client) Observe(ctx context.Context, e intent.Event) (intent.Observation, error) {
	e.Agent, e.Text = cmp.Or(e.Agent, c.config.Agent), strings.ToValidUTF8(e.Text, "?")
	body, err := encode(e)
	if err != nil {
		if e.Kind != intent.Prompt {
			err = cmp.Or(c.Unread(ctx, e.Session), err)
		}
		return intent.Observation{}, err
	}
	seen, _, err := exchange[intent.Observation](ctx, c, timeout, http.MethodPost, "/events", body)
	return seen, err
}

// Unread tells the server that a session may have seen a result which could not be sent. It
// does so with one that is bad input, which the server counts against the session.
func (c *Client) Unread(ctx context.Context, session string) error {
	_, err := post[wire.Done](ctx, c, "/events", map[string]string{"event": "result", "session": strings.ToValidUTF8(session, "?"), "args": "unread"})
	if refusal, ok := errors.AsType[*intent.Error](err); ok && refusal.Code == intent.CodeBadInput {
		return nil
	}
	return err
}

// Report records how a released call ended.
func (c *Client) Report(ctx context.Context, record int64, outcome intent.Outcome) error {
	return tell(ctx, c, "/outcomes", wire.Outcome{Record: record, Outcome: outcome})
}

// Traces is true, since the server's policy may look at events.
func (*Client) Traces() bool { return true }

// Offer reports the tools that a source lists.
func (c *Client) Offer(ctx context.Context, offer wire.Offer) (wire.Offered, error) {
	return post[wire.Offered](ctx, c, "/tools", offer)
}

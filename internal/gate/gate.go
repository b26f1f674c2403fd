// Package gate is all that an agent's entrance sees of Bridle, on a store or through a server. It tells
// of this machine, waits for people, and sees to results that cannot be read, so that no entrance has its own way.
package gate

import (
	"cmp"
	"context"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/promise"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/rules/call"
)

// A Judge is a store or a server, acting for one agent. With an error, a decision is a block.
type Judge interface {
	// Submit waits for no approval. What one goroutine submits is decided in that order.
	Submit(context.Context, *call.Call) promise.Of[intent.Decision]
	// Reject records input that was too malformed to judge as a blocked call.
	Reject(ctx context.Context, id string, cause error) promise.Of[intent.Decision]
	SubmitEvent(context.Context, *call.Event) promise.Of[intent.Observation]
	// Traces reports whether a policy may look at events or outcomes.
	Traces() bool
	Request(ctx context.Context, id string) (intent.Approval, error)
	Report(ctx context.Context, record int64, outcome intent.Outcome) error
	Offer(context.Context, call.Offer) (call.Offered, error)
	// Meter charges a model's tokens, and says whether the agent may use more.
	Meter(context.Context, call.Usage) (call.Allowance, error)
	Limits() intent.Limits
	// Store says where it is, for people.
	Store() string
}

// A Gate is safe for concurrent use.
type Gate struct {
	Judge
	// Caller, if not nil, speaks for this machine in calls that name no host.
	Caller *local.Caller
	// User and Context are those of the calls and events that have none.
	User    string
	Context jsonv.Value
	// Ask, if not nil, may settle a hold at once. Otherwise it returns the hold.
	Ask func(ctx context.Context, c *call.Call, held intent.Decision) (intent.Decision, error)
	// Wait is how long a held call waits for people to answer.
	Wait time.Duration
}

// Guard decides an intent made in Go.
func (g Gate) Guard(ctx context.Context, in intent.Intent) (intent.Decision, error) {
	return g.GuardTyped(ctx, in, nil)
}

// GuardTyped is Guard for a caller that may be unable to run a call in a masked form. If fits says so, the call is blocked.
func (g Gate) GuardTyped(ctx context.Context, in intent.Intent, fits func(call.Mask) bool) (intent.Decision, error) {
	c, err := call.New(in, g.Limits())
	if err != nil {
		return g.Refuse(ctx, in.ID, err)
	}
	return g.guard(ctx, c, fits)
}

// GuardParsed is GuardTyped with args in place of in.Args.
func (g Gate) GuardParsed(ctx context.Context, in intent.Intent, args jsonv.Value, fits func(call.Mask) bool) (intent.Decision, error) {
	c, err := call.NewParsed(in, args, g.Limits())
	if err != nil {
		return g.Refuse(ctx, in.ID, err)
	}
	return g.guard(ctx, c, fits)
}

func (g Gate) guard(ctx context.Context, c *call.Call, fits func(call.Mask) bool) (intent.Decision, error) {
	if fits != nil {
		c.Fits = func(m call.Mask) (bool, error) { return fits(m), nil }
	}
	return discreet(g.Submit(ctx, c).Wait())
}

// Check answers what Guard would, and waits for nobody. A hold is queued and a block recorded, but a
// release is no permit to run: nothing is spent, charged or recorded for it.
func (g Gate) Check(ctx context.Context, in intent.Intent) (intent.Decision, error) {
	c, err := call.New(in, g.Limits())
	if err != nil {
		return g.Refuse(ctx, in.ID, err)
	}
	c.Check = true
	return discreet(g.Submit(ctx, c).Wait())
}

// Refuse is Reject with a decision that is fit for the model, as those of Guard and Check are.
func (g Gate) Refuse(ctx context.Context, id string, cause error) (intent.Decision, error) {
	return discreet(g.Reject(ctx, id, cause).Wait())
}

// discreet takes a failure's cause out of a decision, which the model may be shown. The error keeps it for the operator.
func discreet(d intent.Decision, err error) (intent.Decision, error) {
	if err != nil && d.Error != "" {
		d.Error = refusal.Discreet(err).Error()
		d.Reasons = []string{d.Error}
	}
	return d, err
}

// Submit takes over c, and sees a hold through. Unless the gate may have to wait for people, it
// returns before the answer, so that many calls share a commit.
func (g Gate) Submit(ctx context.Context, c *call.Call) promise.Of[intent.Decision] {
	c.User, c.Context = cmp.Or(c.User, g.User), cmp.Or(c.Context, g.Context)
	if err := g.Caller.Locate(c); err != nil {
		return g.Reject(ctx, c.ID, err)
	}
	decided := g.Judge.Submit(ctx, c)
	if c.Check || g.Ask == nil && g.Wait <= 0 {
		return decided
	}
	d, err := decided.Wait()
	if d.Action == intent.Hold && g.Ask != nil {
		d, err = g.Ask(ctx, c, d)
	}
	if d.Action == intent.Hold && err == nil && g.Await(ctx, d.ApprovalID, g.Wait) {
		return g.Judge.Submit(ctx, c)
	}
	return promise.Kept(d, err)
}

// Await reports whether people answered a request within a time. One that expires has no answer.
// It polls, since the answer may come through any process, and it waits out an outage.
func (g Gate) Await(ctx context.Context, id string, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for pause := 20 * time.Millisecond; ctx.Err() == nil && id != ""; pause = min(2*pause, 500*time.Millisecond) {
		if a, err := g.Request(ctx, id); err == nil && a.Status != intent.Pending {
			return a.Status != intent.Expired
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return false
}

// SubmitEvent takes over an event.
func (g Gate) SubmitEvent(ctx context.Context, event *call.Event) promise.Of[intent.Observation] {
	event.User = cmp.Or(event.User, g.User)
	return g.Judge.SubmitEvent(ctx, event)
}

// Observe takes note of an event made in Go. A result that is bad input still counts against its
// session, or it could keep that clean by being too long.
func (g Gate) Observe(ctx context.Context, in intent.Event) (intent.Observation, error) {
	return g.observe(ctx, in).Wait()
}

func (g Gate) observe(ctx context.Context, in intent.Event) promise.Of[intent.Observation] {
	event, err := call.NewEvent(in, g.Limits())
	taken := promise.Kept(intent.Observation{}, refusal.BadInput(err))
	if err == nil {
		taken = g.SubmitEvent(ctx, event)
	}
	return promise.Then(taken, func(seen intent.Observation, err error) (intent.Observation, error) {
		if !unreadable(in, err) {
			return seen, err
		}
		seen, failed := g.Unread(ctx, in, err)
		return seen, cmp.Or(failed, err)
	})
}

func unreadable(in intent.Event, err error) bool {
	return in.Kind != intent.Prompt && (refusal.Code(err) == intent.CodeBadInput || refusal.Code(err) == intent.CodeTooLarge)
}

// Saw is Observe, in order, for an entrance that passes results on to the model. It returns an answer for each event, whose Text,
// if it has one, must take the result's place. After an error the model may see none of them.
//
// A result that is too long for one event is read in pieces, and withheld whole if a piece would be masked.
// One that could not be read is no error, since the session has been told so.
func (g Gate) Saw(ctx context.Context, events ...intent.Event) (shown []intent.Observation, failed error) {
	shown = make([]intent.Observation, len(events))
	if !g.Traces() {
		return shown, nil
	}
	taken := make([][]promise.Of[intent.Observation], len(events))
	for i, in := range events {
		pieces, err := g.pieces(in)
		if err != nil {
			shown[i], err = g.Unread(ctx, in, err)
			failed = cmp.Or(failed, err)
		}
		for _, piece := range pieces {
			taken[i] = append(taken[i], g.observe(ctx, piece))
		}
	}
	for i, pieces := range taken {
		for _, piece := range pieces {
			seen, err := piece.Wait()
			switch {
			case err != nil && !unreadable(events[i], err):
				failed = cmp.Or(failed, err)
			case len(pieces) == 1 || seen.Withheld:
				shown[i] = seen
			case seen.Text != "":
				shown[i] = intent.Observation{Kind: intent.Result, Withheld: true, Text: tooLongToMask}
			}
		}
	}
	return shown, failed
}

const tooLongToMask = "[Bridle withheld this result: it carries what the policy masks, and is too long to mask; ask for a part of it.]"

// Unread tells an event's session that it may have seen a result which could not be read, of that event's tool or with none of any.
// The answer is Withheld if a rule on results might apply. cause may be nil.
func (g Gate) Unread(ctx context.Context, of intent.Event, cause error) (intent.Observation, error) {
	return g.SubmitEvent(ctx, call.Unread(of, cause)).Wait()
}

package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/modelapi"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
)

// A verdict is a call with its decision.
type verdict struct {
	*modelapi.Call
	intent.Decision
}

// judge decides each call of an answer, waits for people as long as it may, and has the answer say what came of them.
func (g *generation) judge(ctx context.Context, answer *modelapi.Answer) error {
	var hosted []intent.Event
	var verdicts []verdict
	for _, choice := range answer.Choices {
		hosted = append(hosted, hostedEvents(choice.Items)...)
		for _, c := range choice.Calls {
			verdicts = append(verdicts, verdict{Call: c})
		}
	}
	_, err := g.saw(ctx, hosted)
	for i := 0; i < len(verdicts) && err == nil; i++ {
		verdicts[i].Decision, err = g.decide(ctx, verdicts[i].Call)
	}
	if err == nil {
		err = g.await(ctx, verdicts)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		g.withdraw(ctx, verdicts)
		return err
	}
	notes := map[*modelapi.Call]string{}
	for _, v := range verdicts {
		notes[v.Call] = g.settle(v)
	}
	for _, choice := range answer.Choices {
		for _, c := range choice.Calls {
			choice.Note = strings.TrimSpace(choice.Note + "\n" + notes[c])
		}
	}
	return nil
}

// decide returns an error just if the call could not be judged or recorded.
func (g *generation) decide(ctx context.Context, c *modelapi.Call) (d intent.Decision, err error) {
	args, bad := call.ParseJSON([]byte(c.Args), g.Limits.Depth-1)
	switch {
	case c.Cut:
		bad = errors.New("the answer ended before the call did; write a shorter one")
	case bad != nil:
		bad = fmt.Errorf("args: %w", bad)
	case args.Kind != jsonv.Object:
		bad = fmt.Errorf("args must be an object, not %s", args.Kind)
	case strings.HasPrefix(strings.ToLower(c.Tool), hostedPrefix):
		bad = fmt.Errorf("names that begin with %s are for the provider's own tools; rename this one", hostedPrefix)
	}
	if bad != nil {
		d, err = g.gate.Reject(ctx, "", bad).Wait()
	} else {
		in := g.Describe(c.Tool, args, g.request.Schema(c.Tool))
		in.Session = g.session
		// A mask is for the form that was judged, which may have more than the client's.
		same := jsonv.Equal(args, jsonv.Own(in.Args))
		d, err = g.gate.GuardTyped(ctx, in, func(m call.Mask) bool { return same && c.Fits(m.Args) })
	}
	if code := refusal.Code(err); code == intent.CodeBadInput || code == intent.CodeTooLarge {
		return d, nil
	}
	return d, err
}

// await gives people time to answer the holds, and has those calls decided again.
func (g *generation) await(ctx context.Context, verdicts []verdict) (err error) {
	isHeld := func(v verdict) bool { return v.Action == intent.Hold && v.ApprovalID != "" }
	if g.patience <= 0 || !slices.ContainsFunc(verdicts, isHeld) {
		return nil
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(g.stopping, cancel)()
	deadline := time.Now().Add(g.patience)
	for _, v := range verdicts {
		if isHeld(v) {
			g.Log.Info("a call is waiting", "tool", v.Tool, "approval", v.ApprovalID)
			g.gate.Await(waiting, v.ApprovalID, time.Until(deadline))
		}
	}
	g.patience = time.Until(deadline)
	// What was released before the wait has not left yet, so a freeze still stops it.
	if allowance, err := g.gate.Meter(ctx, g.usage(0)); err != nil || allowance.Code == intent.CodeFrozen {
		return cmp.Or(err, refused(allowance))
	}
	// No approval is spent until all the waiting is over, in case the client leaves.
	for i, v := range verdicts {
		if isHeld(v) && err == nil && g.isAnswered(ctx, v.ApprovalID) {
			verdicts[i].Decision, err = g.decide(ctx, v.Call)
		}
	}
	return err
}

func (g *generation) isAnswered(ctx context.Context, id string) bool {
	a, err := g.gate.Request(ctx, id)
	return err == nil && a.Status != intent.Pending && a.Status != intent.Expired
}

// withdraw records that the calls which were released never reached the client.
func (g *generation) withdraw(ctx context.Context, verdicts []verdict) {
	for _, v := range verdicts {
		if v.Released() {
			_ = g.gate.Report(context.WithoutCancel(ctx), v.Record, intent.Failed) // Otherwise it counts as one that may have run.
		}
	}
}

// settle acts on a decision, and returns what the client is told of a refusal.
func (g *generation) settle(v verdict) (note string) {
	if v.Action == intent.Redact {
		v.Mask(v.Args)
	}
	if v.Released() {
		g.records[v.Call] = v.Record
		return ""
	}
	tool, why := textio.Visible(call.Shown(v.Tool)), strings.TrimSuffix(strings.Join(v.Reasons, "; "), ".")
	g.Log.Info("a call was refused", "tool", tool, "action", v.Action, "reasons", why, "approval", v.ApprovalID, "record", v.Record)
	if v.Action != intent.Hold {
		v.Refusal = fmt.Sprintf("Bridle blocked this call, and it did not run: %s.", why)
		return fmt.Sprintf("Bridle blocked a call to %s, and it did not run: %s.", tool, why)
	}
	v.Refusal = fmt.Sprintf("Bridle is holding this call for approval %s, and it has not run: %s. Tell the user. "+
		"Once a person has approved it, repeat the same call with the same arguments.", v.ApprovalID, why)
	return fmt.Sprintf("Bridle is holding a call to %s for approval %s, and it has not run: %s.", tool, v.ApprovalID, why)
}

// judgeOffers takes out of the request each tool that the provider would run, unless the policy releases that as a call.
// A hold does not wait, since most requests offer tools that they never use. An approval lasts for the conversation.
func (g *generation) judgeOffers(ctx context.Context) (err error) {
	g.request.Withdraw(func(offer modelapi.Offer) bool {
		in := intent.Intent{Session: g.session, Tool: hostedPrefix + offer.Tool, Args: offer.Terms.Literal()}
		key := digestOf(digest{}, in.Tool, string(offer.Terms.Canonical()))
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.approved[key] {
			return true
		}
		d, failed := g.gate.GuardTyped(ctx, in, func(call.Mask) bool { return false })
		if refusal.Code(failed) != intent.CodeBadInput {
			err = cmp.Or(err, failed)
		}
		if d.Action == intent.Allow && d.ApprovalID != "" {
			g.approved[key] = true
		} else if d.Action != intent.Allow {
			g.Log.Info("a provider's tool was withheld from the model", "tool", call.Shown(in.Tool), "action", d.Action,
				"reasons", strings.Join(d.Reasons, "; "), "approval", d.ApprovalID)
		}
		return d.Action == intent.Allow
	})
	return err
}

package decide

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/guard"
)

// MaxPending bounds the requests that one agent can put before people.
const MaxPending = 1000

// A Queue knows what people have been asked about the call, and what they have signed.
type Queue interface {
	// Rejected returns the request by which people rejected the call, and why, while that stands.
	Rejected(notes jsonv.Value) (id, why string)
	// Latest returns the call's latest request, or nil if it has none, or that was rejected or has run out of time.
	Latest(notes jsonv.Value) (*intent.Approval, error)
	// Under returns the status that the open request from Latest has under new terms, and the
	// approvals that count. The status is empty if the request is not about this very call.
	Under(Terms) (intent.ApprovalStatus, []intent.Answer, error)
	// Withheld says why approvals of that request do not count for now, or returns "".
	Withheld() string
	// Pending counts the agent's pending requests.
	Pending() (int, error)
}

// Terms are what a request asks of people.
type Terms struct {
	Requires []intent.Requirement
	Reasons  []string
	Risk     intent.Risk
	// Life is how long after its making the request expires.
	Life time.Duration
}

// settleHold releases a held call that people have approved, blocks one that they have
// rejected, and asks about any other. Nothing runs later by itself: the agent repeats the call.
func settleHold(d *decision) error {
	// A session, the time, a budget or an approval signed ahead can lift a hold under the same policy, but not its rejection.
	mayHold := func(c guard.Charge) bool { return c.Holds }
	lifted := d.Released() &&
		(d.call.Sensitive() || d.effects.Mandates != nil || d.effects.Read != nil || slices.ContainsFunc(d.Charges, mayHold))
	queue := d.facts.Queue()
	if d.Action != intent.Hold && !lifted || d.Observed || queue == nil {
		return nil
	}
	if id, why := queue.Rejected(d.effects.Notes); id != "" {
		d.Block(intent.CodeRejected, why)
		d.ApprovalID = id
		return nil
	} else if lifted {
		return nil
	}
	d.effects.Vouch = d.call.Traced.Approvable()
	if d.effects.Vouch && d.effects.Distrusted {
		d.Note("", "an approval also vouches for these targets, for the same use in the session that runs the call")
	}
	request, err := queue.Latest(d.effects.Notes)
	switch {
	case err != nil:
		return err
	case request != nil && d.answersCallback(request.ID):
		d.Approve("approved by the program's callback, with no signature")
		d.ApprovalID = request.ID
		d.effects.Unsigned, d.effects.Spend = true, request.Status != intent.Spent
		return nil
	}
	terms := &Terms{d.Requires, d.Reasons, d.Risk, d.Expires}
	if request != nil && request.Status != intent.Spent {
		if joined, err := d.join(queue, request.ID, terms); joined || err != nil {
			return err
		}
	}
	return d.ask(queue, terms)
}

// answersCallback reports whether the hold is the very one that the program's callback said yes to.
func (d *decision) answersCallback(id string) bool {
	asked := d.call.Callback
	return asked != nil && asked.ApprovalID == id && asked.Code == d.Code && slices.Equal(asked.Requires, d.Requires) && !d.effects.AcceptTool
}

// join puts a repeat with its open request, under the terms of the policy as it is now, and
// releases it if the approvals meet those. It does not if those terms end the request.
func (d *decision) join(queue Queue, id string, terms *Terms) (bool, error) {
	status, approvals, err := queue.Under(*terms)
	if status == "" || err != nil {
		return false, err
	}
	d.effects.Join = terms
	if status == intent.Expired {
		return false, nil
	}
	d.ApprovalID = id
	if status != intent.Approved {
		if why := queue.Withheld(); why != "" {
			d.Note("", why)
		}
		return true, nil
	}
	var names []string
	for _, a := range approvals {
		names = append(names, a.By)
		d.effects.Approvals = append(d.effects.Approvals, a.Record)
	}
	if d.afterApproval != nil {
		d.Reasons, d.Rules = nil, nil // They say that the call is refused for want of this approval.
	}
	for _, result := range d.afterApproval {
		d.Note(result.Rule, result.Reason)
	}
	d.Approve("approved by " + strings.Join(names, ", "))
	d.effects.Spend = true
	return true, nil
}

// ask leaves a hold to the host's own user if it names no role and no quorum, and a yes would
// release the call as it is. Any other is queued.
func (d *decision) ask(queue Queue, terms *Terms) error {
	plain := d.call.Bindings == nil && !d.Masked() && !d.effects.AcceptTool && slices.Equal(d.Requires, []intent.Requirement{{Quorum: 1}})
	// A proxy's host has asked already, and so has shown neither what the proxy distrusts nor a budget that would be exceeded.
	unshown := d.call.Host.Get("source").Text != "" && (d.effects.Distrusted || d.effects.Notes.Get(NoteOverBudget).Kind != jsonv.Missing)
	if plain && !unshown && d.call.Host.Get("asks").Text == "true" {
		d.Code = intent.CodeAskUser
		return nil
	}
	pending, err := queue.Pending()
	if pending >= MaxPending {
		d.Block(intent.CodeQueueFull,
			fmt.Sprintf("the call needs approval, and agent %s already has the limit of %d requests pending", d.call.Agent, MaxPending))
	} else {
		d.effects.Ask = terms
	}
	return err
}

// Rejection words the answers to a rejected request for its agent.
func Rejection(answers []intent.Answer) string {
	for _, a := range slices.Backward(answers) {
		if a.Verdict == intent.Reject {
			return strings.TrimSuffix("rejected by "+a.By+": "+a.Reason, ": ")
		}
	}
	return "the request was rejected"
}

package console

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/state/ledger"
)

// maxInline is the size of the largest call that is shown among others.
const maxInline = 16 << 10

// A card is a request as a person answers it.
type card struct {
	intent.Approval
	// State changes whenever the card would.
	State string
	// Unshown says why the call is not on the card, which then takes no answer.
	Unshown string
	Shown   callView
	// These are for an escalated run. Draft is its answer, as JSON to correct, and Output what it ended with.
	Input, Answer, Output *node
	Draft                 string

	Alone, MayApprove, MayAccept, MayReject bool
}

func stateOf(a intent.Approval) string {
	sum := sha256.Sum256(fmt.Append(nil, a.Status, a.Expires, a.Reasons, a.Requires, a.Risk, a.Sources, a.Answers))
	return fmt.Sprintf("%x", sum[:8])
}

func loadCard(x *exchange, id string, alone bool) (card, error) {
	a, err := x.as.Request(x.Context(), id)
	if err != nil {
		return card{}, err
	}
	c := card{Approval: a, State: stateOf(a), Alone: alone}
	// This measures the call without parsing it. Any fault comes up again below.
	if _, stored, _ := x.as.Record(x.Context(), a.Record); len(stored) > maxInline && !alone {
		c.Unshown = "This call is too long for the inbox. Open it to read it whole, and to answer."
		return c, nil
	}
	whole, err := x.as.Approval(x.Context(), id)
	if _, gone := errors.AsType[*intent.Error](err); gone {
		c.Unshown = "The call has been erased, so it cannot be answered."
		return c, nil
	} else if errors.Is(err, ledger.ErrTampered) {
		c.Unshown = "The call was changed outside Bridle, so it cannot be answered. Have the operator run `bridle audit verify`."
		return c, nil
	} else if err != nil {
		return c, err
	}
	call, who := parse(whole.Call), x.as.Who().Identity
	// The queue's row is not sealed, so the heading is taken from what is signed.
	c.Agent, c.Tool = call.Get("agent").Text, call.Get("tool").Text
	c.MayApprove = mayApprove(who, a)
	c.MayReject = (a.Status == intent.Pending || a.Status == intent.Approved) && approval.Eligible(who, a.Requires)
	if c.MayAccept = c.MayApprove; a.Run == "" {
		c.Shown = showCall(call)
		return c, nil
	}
	args := call.Get("args")
	c.Input, c.Answer, c.MayAccept = layOut(args.Get("input")), layOut(args.Get("answer")), c.MayApprove && args.Get("acceptable").Text == "true"
	if a.Status == intent.Spent {
		run, err := x.as.Run(x.Context(), a.Run)
		c.Output = layOut(parse(run.Output))
		return c, err
	}
	c.Draft, err = editable(args.Get("answer"))
	return c, err
}

// editable indents JSON, unless that could make it much longer.
func editable(v jsonv.Value) (string, error) {
	text := v.Literal()
	if len(text) == 0 || len(text) > maxInline {
		return string(textio.VisibleJSON(text)), nil
	}
	return textio.IndentJSON(text)
}

func requestPage(x *exchange) error {
	c, err := loadCard(x, x.PathValue("id"), true)
	if err != nil {
		return err
	}
	return page(x, "request", frame{Title: "Request " + c.ID, Tab: "inbox"}, c)
}

func requestCard(x *exchange) error {
	c, err := loadCard(x, x.PathValue("id"), x.param("list") == "")
	if err != nil {
		return err
	}
	return fragment(x, http.StatusOK, "card", c)
}

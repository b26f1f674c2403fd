package console

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/proof/approval"
)

const (
	inboxPage = 20
	// maxCounted is where the count of what waits stops.
	maxCounted = 100
)

// mayApprove reports whether who's approval would count, and they have not given it.
func mayApprove(who intent.Identity, a intent.Approval) bool {
	return a.Status == intent.Pending && approval.Eligible(who, a.Requires) &&
		!slices.ContainsFunc(a.Answers, func(given intent.Answer) bool { return given.By == who.Name })
}

// pending returns the oldest requests past a record: the person's to approve, or everyone's.
func pending(x *exchange, everyone bool, after int64, limit int) (found []intent.Approval, _ error) {
	for a, err := range x.as.Approvals(x.Context(), intent.Pending, after) {
		if err != nil {
			return nil, err
		}
		if everyone || mayApprove(x.as.Who().Identity, a) {
			found = append(found, a)
		}
		if len(found) == limit {
			break
		}
	}
	return found, nil
}

// showsEveryones is always so for a reader, for whom no request waits.
func showsEveryones(x *exchange) bool { return x.param("show") == "everyone" || x.as.Who().IsReader() }

// listed returns the inbox's page that the query names and, if there is another, its `after`.
func listed(x *exchange) (found []intent.Approval, next string, err error) {
	found, err = pending(x, showsEveryones(x), x.seq("after"), inboxPage+1)
	if len(found) > inboxPage {
		found, next = found[:inboxPage], strconv.FormatInt(found[inboxPage-1].Record, 10)
	}
	return found, next, err
}

func waiting(x *exchange) (requests, changes int, _ error) {
	mine, err := pending(x, false, 0, maxCounted)
	if err != nil || !x.isAdmin() {
		return len(mine), 0, err
	}
	all, err := x.as.Outline(x.Context())
	return len(mine), len(slices.DeleteFunc(all, func(c intent.Change) bool { return whyNot(x, c) != "" })), err
}

type inboxView struct {
	Everyone bool
	Cards    []card
	// Oldest and Next are addresses, or empty.
	Oldest, Next string
}

func inbox(x *exchange) error {
	v := inboxView{Everyone: showsEveryones(x)}
	found, next, err := listed(x)
	if err != nil {
		return err
	}
	if next != "" {
		v.Next = x.with("after", next)
	}
	if x.seq("after") > 0 {
		v.Oldest = x.with("after", "")
	}
	for _, a := range found {
		c, err := loadCard(x, a.ID, false)
		if err != nil {
			return err
		}
		v.Cards = append(v.Cards, c)
	}
	return page(x, "inbox", frame{Title: "Inbox", Tab: "inbox"}, v)
}

// queue is polled by every page. It gives the counts in the frame, and the state of the cards
// that the page has `shown`, and with `list` of those that it should have.
func queue(x *exchange) (err error) {
	type entry struct {
		ID    string `json:"id"`
		State string `json:"state"`
	}
	var out struct {
		Waiting  int     `json:"waiting"`
		Proposed int     `json:"proposed"`
		Cards    []entry `json:"cards"`
		// Next, if not empty, is the `after` of the next page.
		Next string `json:"next"`
	}
	if out.Waiting, out.Proposed, err = waiting(x); err != nil {
		return err
	}
	var found []intent.Approval
	if x.param("list") != "" {
		if found, out.Next, err = listed(x); err != nil {
			return err
		}
	}
	shown := strings.Fields(x.param("shown"))
	for _, id := range shown[:min(len(shown), maxCounted)] {
		if slices.ContainsFunc(found, func(a intent.Approval) bool { return a.ID == id }) {
			continue
		}
		a, err := x.as.Request(x.Context(), id)
		if refusal.Is(err) {
			continue
		} else if err != nil {
			return err
		}
		found = append(found, a)
	}
	for _, a := range found {
		out.Cards = append(out.Cards, entry{a.ID, stateOf(a)})
	}
	return reply(x, out)
}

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
	// Why is what the explanation adds to the reasons.
	Why []string
	// These are for an escalated run. Draft is its answer, as JSON to correct, and Output what it ended with.
	Input, Answer, Output *node
	Draft                 string

	// ToPasskey is as in frame.
	ToPasskey string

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
	c := card{Approval: a, State: stateOf(a), Alone: alone, ToPasskey: x.toPasskey("/console/requests/" + a.ID)}
	// This measures the call without parsing it. Any fault comes up again below.
	if _, stored, _ := x.as.Record(x.Context(), a.Record); len(stored) > maxInline && !alone {
		c.Unshown = "This call is too long for the inbox. Open it to read it whole, and to answer."
		return c, nil
	}
	whole, err := x.as.Approval(x.Context(), id)
	switch {
	case refusal.Is(err):
		c.Unshown = "The call has been erased, so it cannot be answered."
		return c, nil
	case errors.Is(err, browse.ErrTampered):
		c.Unshown = "The call was changed outside Bridle, so it cannot be answered. Have the operator run `bridle audit verify`."
		return c, nil
	case err != nil:
		return c, err
	}
	c.Answers = whole.Answers // They have their notes.
	call, who := jsonv.Own(whole.Call), x.as.Who().Identity
	// No signature covers the queue's row, so the heading is taken from the call.
	c.Agent, c.Tool = call.Get("agent").Text, call.Get("tool").Text
	c.MayApprove = mayApprove(who, a)
	c.MayReject = (a.Status == intent.Pending || a.Status == intent.Approved) && approval.Eligible(who, a.Requires)
	c.MayAccept = c.MayApprove
	if a.Run == "" {
		c.Shown = showCall(call, true)
		c.Why = details(x, a.Record, a.Reasons)
		return c, nil
	}
	args := call.Get("args")
	c.Input, c.Answer = layOut(args.Get("input")), layOut(args.Get("answer"))
	c.MayAccept = c.MayApprove && args.Get("acceptable").Text == "true"
	if a.Status == intent.Spent {
		run, err := x.as.Run(x.Context(), a.Run)
		c.Output = layOut(jsonv.Own(run.Output))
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

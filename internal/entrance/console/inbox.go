package console

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/intent"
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
			if found = append(found, a); len(found) == limit {
				break
			}
		}
	}
	return found, nil
}

// listed returns the inbox's page that the query names and, if there is another, its `after`.
func listed(x *exchange) (found []intent.Approval, next string, err error) {
	found, err = pending(x, x.param("show") == "everyone", x.seq("after"), inboxPage+1)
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
	v := inboxView{Everyone: x.param("show") == "everyone"}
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
		if _, gone := errors.AsType[*intent.Error](err); gone {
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

package requests

import (
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// The kinds of intent.Outlook. docs/approvals.md says what each means.
const (
	Runs               = "runs"
	RunsUnlessRejected = "runs_unless_rejected"
	Frozen             = "frozen"
	OverBudget         = "over_budget"
	Blocked            = "blocked"
	AsksAgain          = "asks_again"
	OtherTerms         = "other_terms"
	Withheld           = "withheld"
	Unknown            = "unknown"
	Ran                = "ran"
	Voided             = "voided"
)

// A Foreseer says what a repeat of a request's call would meet now.
type Foreseer func(access.View, Asked) (intent.Outlook, error)

// Asked is a request with the record of its hold.
type Asked struct {
	*Request
	Entry *ledger.Entry
}

// Hold returns the queue as a repeat of the call would see it.
func (a Asked) Hold(b *access.Batch, concealed *call.Call) *Hold {
	return &Hold{Batch: b, Call: concealed, latest: a.Request, read: a.Entry}
}

// foresee gives r its outlook, if its call may yet be repeated. It is for people: an agent finds out by repeating
// the call, which is recorded. r must not be saved afterwards.
func (in Inbox) foresee(v access.View, r *Request, entry *ledger.Entry) (err error) {
	stands := r.Status == intent.Rejected && r.Run == "" && r.Released == 0 && v.Now.Before(r.Expires)
	switch {
	case in.Foresee == nil || !v.Who.May(identity.Read) || !r.open() && !stands:
	case r.open() && v.Doubted(r.Record) != "":
		r.Outlook = intent.Outlook{Kind: Withheld,
			Message: "the store may have lost what was last written, so no approval of this counts until an operator has checked it"}
	default:
		r.Outlook, err = in.Foresee(v, Asked{r, entry})
	}
	if stands && r.Outlook.Kind != Runs {
		r.Outlook = intent.Outlook{}
	}
	return err
}

// voided says why a request ended before its time. Its row keeps no cause, so that is told from the control state.
func voided(v access.View, r *Request) intent.Outlook {
	why := "agent " + r.Agent + " was revoked"
	restored, _ := time.Parse(time.RFC3339Nano, v.Control[kindRestored][""])
	switch _, known := identity.Named(v.Control, r.Agent); {
	case identity.Retired(v.Control, r.Agent):
		why = "agent " + r.Agent + " was retired"
	case restored.Sub(r.Expires).Abs() < time.Second:
		why = "the store was restored, or its time set back"
	case known && restored.After(r.Expires):
		why = "its agent was revoked, or the store was restored"
	}
	return intent.Outlook{Kind: Voided, Message: "the request ended early, with any approval of it: " + why}
}

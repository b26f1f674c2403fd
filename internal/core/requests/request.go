// Package requests keeps what people have been asked, and what they have signed. A request's row is
// for finding and showing it. Whether a call is approved is for the sealed control state to say.
package requests

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// keptFor is how long a request can still be looked at after it expires.
const keptFor = 7 * 24 * time.Hour

// KindSpec is the entry of the control state that package runs keeps for each task spec that was ever approved, by its name.
const KindSpec = "spec"

// A Request asks people about a held call or an escalated run.
type Request struct {
	intent.Approval
	fingerprint string
}

// isHidden reports whether a request is about an approved spec's run, and the principal an agent that merely has the spec's name.
func (r *Request) isHidden(v access.View) bool {
	return r.Run != "" && v.Who.Scope() != "" && v.Control[KindSpec][r.Agent] != ""
}

// NewID returns an id for a request or a change, with 80 random bits.
func NewID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:16]) }

// decode gives a row its present status.
func decode(v access.View, row *store.RequestRow) (*Request, error) {
	r := &Request{fingerprint: row.Fingerprint}
	if err := json.Unmarshal([]byte(row.Detail), &r.Approval); err != nil {
		return nil, fmt.Errorf("the request of record %d is damaged", row.Record)
	}
	due := r.Expires
	r.ID, r.Record, r.Status, r.Expires = row.ID, row.Record, intent.ApprovalStatus(row.Status), time.UnixMicro(row.Expires).UTC()
	if r.open() {
		r.refresh(v)
	}
	if r.Status == intent.Expired && due.Sub(r.Expires) > time.Second { // See hasten.
		r.Outlook = voided(v, r)
	}
	return r, nil
}

func (r *Request) open() bool { return r.Status == intent.Pending || r.Status == intent.Approved }

// refresh sets the status of an open request, and drops the answers that no longer count.
func (r *Request) refresh(v access.View) {
	if !v.Now.Before(r.Expires) {
		r.Status = intent.Expired
		return
	}
	grants, signers := inForce(v, r.ID)
	r.Answers = slices.DeleteFunc(slices.Clone(r.Answers), func(a intent.Answer) bool {
		return !slices.ContainsFunc(grants, func(g grant) bool { return g.Record == a.Record })
	})
	r.Status = intent.Pending
	if approval.Satisfied(signers, r.Requires) {
		r.Status = intent.Approved
	}
}

// save stores r and, unless event is empty, tells the webhooks of it as caused by a record.
func (r *Request) save(b *access.Batch, event string, record int64) error {
	detail, err := json.Marshal(r.Approval)
	if err != nil {
		return err
	}
	err = b.Store.SetRequest(store.RequestRow{
		Record: r.Record, Expires: r.Expires.UnixMicro(), ID: r.ID, Agent: r.Agent,
		Fingerprint: r.fingerprint, Status: string(r.Status), Detail: string(detail), Tool: r.Tool, Needs: r.needs(),
	})
	if err != nil || event == "" {
		return err
	}
	return webhook.Queue(b.Store, b.Clock, record, event, r.Approval)
}

func (r *Request) needs() string {
	text, _ := json.Marshal(r.Requires) // It holds valid text.
	return string(text)
}

// Add queues a request about the batch's next record, and returns its id. Repeats find it by its fingerprint.
func Add(b *access.Batch, a intent.Approval, life time.Duration, fingerprint string) (string, error) {
	a.ID, a.Status, a.Record, a.Created, a.Expires = NewID("ap_"), intent.Pending, b.Next(), b.Now, b.Now.Add(life)
	if err := b.Store.ForgetRequests(b.Now.Add(-keptFor).UnixMicro()); err != nil {
		return "", err
	}
	return a.ID, (&Request{a, fingerprint}).save(b, webhook.Requested, a.Record)
}

var errNoRequest = refusal.New(intent.CodeNotFound, "there is no such request; `bridle approvals list` shows them")

// Find returns the request with this id, if the principal may see it.
func Find(v access.View, id string) (_ *Request, err error) {
	var row *store.RequestRow
	if strings.Trim(id, "abcdefghijklmnopqrstuvwxyz234567_") == "" {
		if row, err = v.Store.Request(id); err != nil {
			return nil, err
		}
	}
	if row == nil || !v.Who.Sees(row.Agent) {
		return nil, errNoRequest
	}
	r, err := decode(v, row)
	if err == nil && r.isHidden(v) {
		return nil, errNoRequest
	}
	return r, err
}

// Held returns the call that r asks about, with its secrets concealed, and the salt of its digest.
func (r *Request) Held(v access.View) (jsonv.Value, []byte, error) {
	entry, err := r.entry(v)
	if err != nil {
		return jsonv.Value{}, nil, err
	}
	return callOf(entry), entry.Salt, nil
}

func callOf(entry *ledger.Entry) jsonv.Value { return jsonv.Own(jsonv.Member(entry.Stored, "intent")) }

func isTampered(err error) bool { return errors.Is(err, ledger.ErrTampered) }

// entry returns the record of the hold, with its call.
func (r *Request) entry(v access.View) (*ledger.Entry, error) {
	entry, err := ledger.Read(v.Store, r.Record)
	if err == nil && (entry == nil || entry.Stored == nil || entry.ApprovalID != r.ID) {
		return nil, refusal.New(intent.CodeNotFound, "the call of request %s is gone; have the agent repeat it", r.ID)
	}
	return entry, err
}

// An Inbox reads the requests that one principal may see.
type Inbox struct {
	Log access.Log
	// Foresee may be nil, for requests with no outlook.
	Foresee Foreseer
}

// Request returns a request without its call.
func (in Inbox) Request(ctx context.Context, id string) (intent.Approval, error) {
	return access.Read(ctx, in.Log, identity.ReadOwn, func(v access.View) (intent.Approval, error) {
		r, err := Find(v, id)
		return cmp.Or(r, new(Request)).Approval, err
	})
}

// Approval returns a request with its call and, for a person, its notes and its outlook.
func (in Inbox) Approval(ctx context.Context, id string) (intent.Approval, error) {
	return access.Read(ctx, in.Log, identity.ReadOwn, func(v access.View) (intent.Approval, error) {
		r, err := in.whole(v, id)
		return cmp.Or(r, new(Request)).Approval, err
	})
}

func (in Inbox) whole(v access.View, id string) (*Request, error) {
	r, err := Find(v, id)
	if err != nil {
		return nil, err
	}
	entry, err := r.entry(v)
	if err != nil {
		return nil, err
	}
	r.Call, r.Salt, r.Log = jsonv.Member(entry.Stored, "intent"), hex.EncodeToString(entry.Salt), v.Seal.Log
	return r, cmp.Or(r.addNotes(v), in.foresee(v, r, entry))
}

// Approvals yields the requests with a status, or with "" all, whose record is past after.
// It ends after an error.
func (in Inbox) Approvals(ctx context.Context, status intent.ApprovalStatus, after int64) iter.Seq2[intent.Approval, error] {
	return func(yield func(intent.Approval, error) bool) {
		for after, more := after, true; more; {
			page, err := access.Read(ctx, in.Log, identity.ReadOwn, func(v access.View) ([]*Request, error) { return page(v, status, after) })
			if err != nil {
				yield(intent.Approval{}, err)
			}
			for _, r := range page {
				after = r.Record
				if (status == "" || status == r.Status) && !yield(r.Approval, nil) {
					return
				}
			}
			more = len(page) > 0
		}
	}
}

func page(v access.View, status intent.ApprovalStatus, after int64) ([]*Request, error) {
	var openAt int64
	if status == intent.Pending || status == intent.Approved {
		openAt = v.Now.UnixMicro()
	}
	for {
		rows, err := v.Store.Requests(v.Who.Scope(), after, openAt, 200)
		all := make([]*Request, len(rows))
		for i := 0; i < len(rows) && err == nil; i++ {
			all[i], err = decode(v, &rows[i])
		}
		if err != nil || len(all) == 0 {
			return nil, err
		}
		after = rows[len(rows)-1].Record
		all = slices.DeleteFunc(all, func(r *Request) bool { return r.isHidden(v) })
		if len(all) > 0 {
			return all, nil
		}
	}
}

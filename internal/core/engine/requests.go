package engine

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// A request is a row of the approval queue. It is for finding and showing; grants decide.
type request struct {
	intent.Approval
	fingerprint string
}

// newID returns an id for a request or a change, with 80 random bits.
func newID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:16]) }

// decodeRequest gives a row its status at a time. A nil row is a nil request.
func decodeRequest(row *store.Request, c ledger.Control, now time.Time) (*request, error) {
	if row == nil {
		return nil, nil
	}
	r := &request{fingerprint: row.Fingerprint}
	if err := json.Unmarshal([]byte(row.Detail), &r.Approval); err != nil {
		return nil, fmt.Errorf("the request of record %d is damaged", row.Record)
	}
	r.ID, r.Record, r.Status, r.Expires = row.ID, row.Record, intent.ApprovalStatus(row.Status), time.UnixMicro(row.Expires).UTC()
	if r.open() {
		r.refresh(c, now)
	}
	return r, nil
}

func (r *request) open() bool { return r.Status == intent.Pending || r.Status == intent.Approved }

// refresh sets the status of an open request, and drops the answers that no longer count.
func (r *request) refresh(c ledger.Control, now time.Time) {
	if !now.Before(r.Expires) {
		r.Status = intent.Expired
		return
	}
	grants, signers := inForce(c, r.ID, now)
	r.Answers = slices.DeleteFunc(r.Answers, func(a intent.Answer) bool {
		return !slices.ContainsFunc(grants, func(g grant) bool { return g.Record == a.Record })
	})
	if r.Status = intent.Pending; approval.Satisfied(signers, r.Requires) {
		r.Status = intent.Approved
	}
}

func (r *request) save(b *batch) error {
	detail, err := json.Marshal(r.Approval)
	if err != nil {
		return err
	}
	return b.Store.SetRequest(store.Request{
		Record: r.Record, Expires: r.Expires.UnixMicro(), ID: r.ID, Agent: r.Agent,
		Fingerprint: r.fingerprint, Status: string(r.Status), Detail: string(detail),
	})
}

// find returns the request with this id, if the caller may see it.
func (e *Engine) find(tx *store.Tx, c ledger.Control, now time.Time, id string) (*request, error) {
	var row *store.Request
	var err error
	if strings.Trim(id, "abcdefghijklmnopqrstuvwxyz234567_") == "" {
		if row, err = tx.Request(id); err != nil {
			return nil, err
		}
	}
	if row == nil || !e.sees(row.Agent) {
		return nil, refusal.New(intent.CodeNotFound, "there is no such request; `bridle approvals list` shows them")
	}
	return decodeRequest(row, c, now)
}

// heldCall returns the sealed intent of a request, and the salt of its digest.
func heldCall(tx *store.Tx, r *request) (jsonv.Value, []byte, error) {
	entry, err := ledger.Read(tx, r.Record)
	if err != nil {
		return jsonv.Value{}, nil, err
	}
	if entry == nil || entry.Stored == nil || entry.ApprovalID != r.ID {
		return jsonv.Value{}, nil, refusal.New(intent.CodeNotFound, "the call of request %s is gone; have the agent repeat it", r.ID)
	}
	stored, err := jsonv.Parse(entry.Stored, math.MaxUint16)
	return stored.Get("intent"), entry.Salt, err
}

// Request returns a request without its call.
func (e *Engine) Request(ctx context.Context, id string) (a intent.Approval, err error) {
	err = e.view(ctx, func(tx *store.Tx, state *ledger.State, now time.Time) error {
		r, err := e.find(tx, state.Control, now, id)
		if err == nil {
			a = r.Approval
		}
		return err
	})
	return a, err
}

// Approval returns a request with its call.
func (e *Engine) Approval(ctx context.Context, id string) (a intent.Approval, err error) {
	err = e.view(ctx, func(tx *store.Tx, state *ledger.State, now time.Time) error {
		r, err := e.find(tx, state.Control, now, id)
		if err != nil {
			return err
		}
		sealed, salt, err := heldCall(tx, r)
		a = r.Approval
		a.Call, a.Salt, a.Log = sealed.Literal(), hex.EncodeToString(salt), state.Seal.Log
		return err
	})
	return a, err
}

// Approvals yields the requests with a status, or with "" all, whose record is past after.
// It ends after an error.
func (e *Engine) Approvals(ctx context.Context, status intent.ApprovalStatus, after int64) iter.Seq2[intent.Approval, error] {
	return func(yield func(intent.Approval, error) bool) {
		for after, more := after, true; more; {
			var page []*request
			err := e.view(ctx, func(tx *store.Tx, state *ledger.State, now time.Time) error {
				var openAt int64
				if status == intent.Pending || status == intent.Approved {
					openAt = now.UnixMicro()
				}
				rows, err := tx.Requests(e.scope(), after, openAt, 200)
				page = make([]*request, len(rows))
				for i := 0; i < len(rows) && err == nil; i++ {
					page[i], err = decodeRequest(&rows[i], state.Control, now)
				}
				return err
			})
			if err != nil {
				yield(intent.Approval{}, err)
				return
			}
			for _, r := range page {
				if after = r.Record; (status == "" || status == r.Status) && !yield(r.Approval, nil) {
					return
				}
			}
			more = len(page) > 0
		}
	}
}

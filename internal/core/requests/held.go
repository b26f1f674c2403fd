package requests

import (
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/provenance"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// A Hold is the queue as one call sees it during a batch. It is a decide.Queue.
type Hold struct {
	Batch *access.Batch
	// Call has its secrets concealed.
	Call *call.Call

	// subject is what an approval of the call covers, fingerprint its hash, and latest its request. Latest sets them.
	subject     []byte
	fingerprint string
	latest      *Request
	// read is the record of latest's hold, if both came with the Hold. That halves the reads for a page of the queue.
	read *ledger.Entry
}

// A rejection is sealed until its request would have expired.
type rejection struct {
	ID  string `json:"id"`
	Why string `json:"why"`
}

// rejectionID is the same for a call whatever its session and its budgets, so that neither gets it past a rejection.
func rejectionID(shown jsonv.Value) string {
	return approval.Hash(approval.Subject(shown.With(decide.NoteSameSession, jsonv.Value{}).With(decide.NoteOverBudget, jsonv.Value{})))
}

func (r *Request) sealRejection(b *access.Batch, id string) {
	text, _ := json.Marshal(rejection{r.ID, decide.Rejection(r.Answers)}) // It holds valid text.
	b.Table.Put(b.Table.Key("rejection", id), text, r.Expires, nil)
}

// Adopt takes over the requests of format 1: it seals the rejections, and has the queue list the rest.
func Adopt(b *access.Batch, rows []store.RequestRow) error {
	for _, row := range rows {
		r, err := decode(b.View(), &row)
		switch {
		case err != nil && row.Status == string(intent.Rejected):
			return err
		case err != nil: // It can release nothing.
		case r.Status == intent.Rejected:
			r.sealRejection(b, row.Fingerprint)
		default:
			row.Tool, row.Needs = r.Tool, r.needs()
			if err := b.Store.SetRequest(row); err != nil {
				return err
			}
		}
	}
	return nil
}

// Rejected implements decide.Queue.
func (h *Hold) Rejected(notes jsonv.Value) (id, why string) {
	var r rejection
	text, _ := h.Batch.Table.Get(h.Batch.Table.Key("rejection", rejectionID(h.Call.Shown(notes))))
	_ = json.Unmarshal(text, &r) // There may be none.
	return r.ID, r.Why
}

// Latest implements decide.Queue.
func (h *Hold) Latest(notes jsonv.Value) (*intent.Approval, error) {
	h.subject = approval.Subject(h.Call.Shown(notes))
	h.fingerprint = approval.Hash(h.subject)
	if h.read != nil && h.latest.fingerprint == h.fingerprint && h.latest.open() {
		return &h.latest.Approval, nil
	}
	h.read = nil
	row, err := h.Batch.Store.LatestRequest(h.fingerprint)
	if row == nil {
		return nil, err
	}
	h.latest, err = decode(h.Batch.View(), row)
	if err != nil || !h.Batch.Now.Before(h.latest.Expires) || !h.latest.open() && h.latest.Status != intent.Spent {
		return nil, err
	}
	return &h.latest.Approval, nil
}

// under returns the call's request as new terms would leave it.
func (h *Hold) under(terms decide.Terms) *Request {
	r := *h.latest
	r.Requires, r.Reasons, r.Expires = terms.Requires, terms.Reasons, earlier(r.Expires, r.Created.Add(terms.Life))
	if terms.Risk.Score > r.Risk.Score {
		r.Risk = terms.Risk
	}
	r.refresh(h.Batch.View())
	return &r
}

// Under implements decide.Queue. The row said which request to look at; the grants say what was signed.
func (h *Hold) Under(terms decide.Terms) (_ intent.ApprovalStatus, approvals []intent.Answer, err error) {
	entry := h.read
	if entry == nil {
		entry, err = h.latest.entry(h.Batch.View())
	}
	if refusal.Is(err) {
		return "", nil, nil
	} else if err != nil {
		return "", nil, err
	}
	grants, _ := inForce(h.Batch.View(), h.latest.ID)
	for _, g := range grants {
		if g.Digest != approval.Digest(entry.Salt, h.subject) {
			return "", nil, nil
		}
		approvals = append(approvals, intent.Answer{By: g.By, Verdict: intent.Approve, Record: g.Record})
	}
	return h.under(terms).Status, approvals, nil
}

// Pending implements decide.Queue.
func (h *Hold) Pending() (int, error) {
	n, err := h.Batch.Store.CountPending(h.Call.Agent, h.Batch.Now.UnixMicro())
	return n, err
}

// Join gives the call's request new terms, and adds where the repeat's targets came from.
func (h *Hold) Join(terms decide.Terms, sources []intent.Source) error {
	before, r := h.latest, h.under(terms)
	r.Sources = provenance.KeepWarnings(r.Sources, sources)
	h.latest = r
	switch {
	case r.Status == intent.Pending && !slices.Equal(before.Requires, r.Requires):
		return r.save(h.Batch, webhook.Requested, h.Batch.Next()) // Other people are needed now.
	case !reflect.DeepEqual(before, r):
		return r.save(h.Batch, "", 0)
	}
	return nil
}

// Spend ends the call's request, and the approvals of it, just before the record of its release.
func (h *Hold) Spend() error {
	h.latest.Status, h.latest.Released = intent.Spent, h.Batch.Next()
	if err := h.latest.save(h.Batch, "", 0); err != nil {
		return err
	}
	return setGrants(h.Batch, h.latest.ID, nil)
}

// Ask queues a new request, just before the hold's own record, and returns its id.
func (h *Hold) Ask(terms decide.Terms, notes jsonv.Value, sources []intent.Source) (string, error) {
	id, err := Add(h.Batch, intent.Approval{
		Agent: h.Call.Agent, Tool: h.Call.Tool, Reasons: terms.Reasons, Requires: terms.Requires, Risk: terms.Risk, Sources: sources,
	}, terms.Life, h.fingerprint)
	h.noteAsked(id, notes, h.Batch.Now.Add(terms.Life))
	return id, err
}

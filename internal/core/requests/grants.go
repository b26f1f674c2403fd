package requests

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// kindGrants entries of the control state hold a request's unspent approvals, by its id.
// The seal covers them, so one that was spent cannot be put back.
const kindGrants = "grants"

// A grant is one person's approval, whose signature has been checked and is in Record.
type grant struct {
	By      string    `json:"by"`
	Key     string    `json:"key"`
	Digest  string    `json:"digest"`
	Expires time.Time `json:"expires"`
	Record  int64     `json:"record"`
}

func grantsOf(c ledger.Control, id string) (grants []grant) {
	if json.Unmarshal([]byte(c[kindGrants][id]), &grants) != nil {
		return nil
	}
	return grants
}

func setGrants(b *access.Batch, id string, grants []grant) error {
	text, err := json.Marshal(grants)
	if err != nil {
		return err
	}
	if len(grants) == 0 {
		text = nil
	}
	if b.Control()[kindGrants][id] == string(text) {
		return nil
	}
	return b.Set(kindGrants, id, string(text))
}

func dropGrants(b *access.Batch, drop func(grant) bool) error {
	for id := range b.Control()[kindGrants] {
		if err := setGrants(b, id, slices.DeleteFunc(grantsOf(b.Control(), id), drop)); err != nil {
			return err
		}
	}
	return nil
}

// inForce returns a request's grants that count now, with their signers as they now are.
func inForce(v access.View, id string) (grants []grant, signers []intent.Identity) {
	for _, g := range grantsOf(v.Control, id) {
		who, ok := identity.Named(v.Control, g.By)
		if ok && approval.Owns(who, g.Key) && v.Now.Before(g.Expires) && v.Withheld(g.Record, g.Expires) == "" {
			grants, signers = append(grants, g), append(signers, who)
		}
	}
	return grants, signers
}

// Withheld implements decide.Queue.
func (h *Hold) Withheld() string {
	state := h.Batch.State()
	why := state.Doubted(h.latest.Record)
	for _, g := range grantsOf(state.Control, h.latest.ID) {
		why = cmp.Or(why, state.Withheld(g.Record, g.Expires))
	}
	return why
}

// MayAnswer says why a person cannot answer r now, if they cannot.
func (r *Request) MayAnswer(who intent.Identity) error {
	switch {
	case !r.open():
		return refusal.New(intent.CodeConflict, "request %s is already %s", r.ID, r.Status)
	case !approval.Eligible(who, r.Requires):
		return refusal.New(intent.CodeForbidden, "request %s needs %s, and %s holds no such role", r.ID, guard.Approvers(r.Requires), who.Name)
	}
	return nil
}

// ApprovedBy reports whether a person's approval of r counts now.
func (r *Request) ApprovedBy(v access.View, name string) bool {
	grants, _ := inForce(v, r.ID)
	return slices.ContainsFunc(grants, func(g grant) bool { return g.By == name })
}

// Answer adds a verdict, whose statement was signed by key and has been checked. One on a run ends its request.
func (r *Request) Answer(b *access.Batch, a intent.Answer, s approval.Statement, key string) error {
	if err := dropGrants(b, func(g grant) bool { return !b.Now.Before(g.Expires) }); err != nil {
		return err
	}
	var grants []grant
	event := webhook.Approved
	switch {
	case a.Verdict == intent.Reject:
		event, r.Status = webhook.Rejected, intent.Rejected
	case r.Run != "":
		r.Status = intent.Spent
	default:
		grants, _ = inForce(b.View(), r.ID)
		grants = append(grants, grant{a.By, key, s.Digest, earlier(s.Expires, r.Expires), a.Record})
	}
	if err := setGrants(b, r.ID, grants); err != nil {
		return err
	}
	r.Answers = append(r.Answers, a)
	if r.open() {
		r.refresh(b.View())
	} else if r.Status == intent.Rejected && r.Run == "" {
		held, _, err := r.Held(b.View())
		if err != nil {
			return err
		}
		r.sealRejection(b, rejectionID(held))
	}
	return r.save(b, event, a.Record)
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

// Revoke ends the force of all that a person has signed and that is not yet spent.
func Revoke(b *access.Batch, who intent.Identity) error {
	for _, key := range who.SSHKeys {
		if err := b.Set(kindRevoked, key, b.Now.Format(time.RFC3339Nano)); err != nil {
			return err
		}
	}
	return dropGrants(b, func(g grant) bool { return g.By == who.Name })
}

// VoidAll ends every open request and unspent approval, and counts the requests.
func VoidAll(b *access.Batch) (int64, error) {
	voided, err := b.Store.ExpireRequests(b.Now.UnixMicro())
	if err != nil {
		return 0, err
	}
	at := slices.MaxFunc([]time.Time{b.Now, b.Clock}, time.Time.Compare)
	return voided, cmp.Or(b.Set(kindRestored, "", at.Format(time.RFC3339Nano)), dropGrants(b, func(grant) bool { return true }))
}

// Forgotten says why the store may have forgotten the use of a statement that was signed at a time, or returns "".
func Forgotten(v access.View, issued time.Time) string {
	restored, _ := time.Parse(time.RFC3339Nano, v.Control[kindRestored][""])
	switch {
	case !issued.After(restored):
		return "it was signed before the store was restored, or its time set back"
	case !issued.After(v.Seal.Doubt.Time):
		return v.Seal.Doubt.Warning()
	}
	return ""
}

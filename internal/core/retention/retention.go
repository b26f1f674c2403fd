// Package retention keeps what says how long calls stay: the settings, and the legal holds. Both are in the sealed control state.
package retention

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/mention"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// A hold is named by whoever places it. Whom it covers is here alone, and in no record, so that goes when it is lifted.
const (
	kindSettings = "retention"
	kindHold     = "legal hold"
)

// maxHolds bounds the work that pruning does for each call.
const maxHolds = 1000

// A Keeper acts for one principal. One admin can have more kept. Keeping less takes the Operator, or a change that two have made.
type Keeper struct{ Log access.Log }

// Settings returns those in effect.
func Settings(c ledger.Control) (r call.Retention) {
	_ = json.Unmarshal([]byte(c[kindSettings][""]), &r) // There may be none.
	return r
}

// Hold returns the legal hold of this name.
func Hold(c ledger.Control, name string) (h call.LegalHold, _ error) {
	if json.Unmarshal([]byte(c[kindHold][name]), &h) != nil {
		return h, refusal.New(intent.CodeNotFound, "there is no such legal hold; `bridle audit retention` lists them")
	}
	return h, nil
}

// Holds returns every legal hold, by name.
func Holds(c ledger.Control) (all []call.LegalHold) {
	for _, name := range slices.Sorted(maps.Keys(c[kindHold])) {
		h, _ := Hold(c, name)
		all = append(all, h)
	}
	return all
}

// Keeping returns the settings and the holds.
func (k Keeper) Keeping(ctx context.Context) (call.Keeping, error) {
	return access.Read(ctx, k.Log, identity.ManageLog, func(v access.View) (call.Keeping, error) {
		return call.Keeping{Retention: Settings(v.Control), Holds: Holds(v.Control)}, nil
	})
}

// SetRetention replaces the settings.
func (k Keeper) SetRetention(ctx context.Context, r call.Retention, reason string) error {
	if err := cmp.Or(policyset.CheckRetention(r), approval.CheckKept(reason)); err != nil {
		return refusal.BadInput(err)
	}
	return k.Log.Write(ctx, identity.Operate, func(b *access.Batch) error { return Set(b, r, audit.Record{Reasons: call.Notes(reason)}) })
}

// Set replaces the settings, and completes and appends the record of that.
func Set(b *access.Batch, settings call.Retention, r audit.Record) error {
	text, _ := json.Marshal(settings) // It holds lengths of time.
	r.Type, r.Content = audit.Retention, string(text)
	_, err := b.Append(r, nil)
	return cmp.Or(err, b.Set(kindSettings, "", r.Content))
}

func checkHold(h call.LegalHold) error {
	id := h.User + h.Session
	switch {
	case call.CheckTool(h.Name) != nil || call.Note(h.Name) != h.Name:
		return refusal.New(intent.CodeBadInput, "name the hold as in case-1042, in up to %d letters, digits or any of _.:/-", call.MaxName)
	case h.All == (id != ""):
		return refusal.New(intent.CodeBadInput, "a hold covers one user, one session or all; give just one of them")
	case h.Name == id || mention.Distinct(id) && mention.In(h.Name+" "+h.Reason, id):
		return refusal.New(intent.CodeBadInput,
			"the hold's name or reason says whom it covers, and the log would keep that for good; leave it out")
	case !h.All:
		return cmp.Or(CheckSubject(h.Subject), approval.CheckKept(h.Reason))
	}
	return approval.CheckKept(h.Reason)
}

// PlaceHold starts a legal hold, and returns it.
func (k Keeper) PlaceHold(ctx context.Context, h call.LegalHold) (call.LegalHold, error) {
	if err := checkHold(h); err != nil {
		return call.LegalHold{}, err
	}
	return access.Write(ctx, k.Log, identity.ManageLog, func(b *access.Batch) (_ call.LegalHold, err error) {
		if b.Control()[kindHold][h.Name] != "" {
			return h, refusal.New(intent.CodeConflict, "there is already a legal hold named %s; give this one another name", h.Name)
		}
		if len(b.Control()[kindHold]) >= maxHolds {
			return h, refusal.New(intent.CodeConflict, "there is already the limit of %d legal holds; lift some", maxHolds)
		}
		h.Subject, h.Reason, h.By, h.Placed = AsStored(h.Subject, k.Log), call.Note(h.Reason), b.Who.Name, b.Now
		h.Record, err = b.Append(audit.Record{Type: audit.HoldPlaced, Name: h.Name, Reasons: call.Notes(h.Reason), By: h.By}, nil)
		if err != nil {
			return h, err
		}
		text, err := json.Marshal(h)
		return h, cmp.Or(err, b.Set(kindHold, h.Name, string(text)))
	})
}

// LiftHold ends a legal hold.
func (k Keeper) LiftHold(ctx context.Context, name, reason string) error {
	return k.Log.Write(ctx, identity.Operate, func(b *access.Batch) error {
		h, err := Hold(b.Control(), name)
		if err := cmp.Or(err, CheckLifting(h, reason)); err != nil {
			return err
		}
		return Lift(b, name, audit.Record{Reasons: call.Notes(reason)})
	})
}

// CheckLifting refuses a reason for lifting a hold that could not have been given for placing it.
func CheckLifting(h call.LegalHold, reason string) error {
	h.Reason = reason
	return checkHold(h)
}

// Lift ends a legal hold, and completes and appends the record of that.
func Lift(b *access.Batch, name string, r audit.Record) error {
	r.Type, r.Name = audit.HoldLifted, name
	_, err := b.Append(r, nil)
	return cmp.Or(err, b.Set(kindHold, name, ""))
}

package engine

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/proof/approval"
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

func setGrants(b *batch, id string, grants []grant) error {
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

func dropGrants(b *batch, drop func(grant) bool) error {
	for id := range b.Control()[kindGrants] {
		if err := setGrants(b, id, slices.DeleteFunc(grantsOf(b.Control(), id), drop)); err != nil {
			return err
		}
	}
	return nil
}

// inForce returns a request's grants that count now, with their signers as they now are.
func inForce(c ledger.Control, id string, now time.Time) (grants []grant, signers []intent.Identity) {
	for _, g := range grantsOf(c, id) {
		if who, ok := identity.Named(c, g.By); ok && approval.Owns(who, g.Key) && now.Before(g.Expires) {
			grants, signers = append(grants, g), append(signers, who)
		}
	}
	return grants, signers
}

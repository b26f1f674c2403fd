package engine

import (
	"math/big"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/explain"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
)

// keepPolicies stores those that decide a call, so that it can be explained with no file at hand.
// A process asks the store about each just once.
func (e Engine) keepPolicies(b *access.Batch, j *judged) error {
	if e.config.DryRun || j.Guard.Hash == "" {
		return nil
	}
	err := e.keepPolicy(b, j.Guard)
	for _, binding := range j.Bindings {
		if err == nil && binding.Item != nil {
			err = e.keepPolicy(b, binding.Item)
		}
	}
	return err
}

func (e Engine) keepPolicy(b *access.Batch, it *policyset.Item) error {
	if addedIn, known := e.kept[it.Hash]; known && (addedIn == nil || addedIn == b) {
		return nil
	}
	found, err := b.Store.HasPolicy(it.Hash)
	if found {
		e.kept[it.Hash] = nil
	}
	if found || err != nil {
		return err
	}
	content := it.Content
	if it.Guard != nil {
		content = it.Guard.Content
	}
	// One that cannot be kept gets a row all the same, which spares each hook from scanning it again.
	if it.Guard != nil && it.Guard.CallsGo() || policyset.HoldsSecret(content) {
		content = nil
	}
	e.kept[it.Hash] = b
	return b.Store.AddPolicy(it.Hash, string(content))
}

// actionDigests is the member of a stored call that names its action policies' contents, with its comma, if it has any.
func (j *judged) actionDigests() string {
	var digests []string
	for _, b := range j.Bindings {
		if b.Item != nil {
			digests = append(digests, b.Item.Hash)
		}
	}
	if digests == nil {
		return ""
	}
	return `"actionPolicies":` + string(jsonv.NewStrings(digests).Literal()) + ","
}

// noteUsed keeps what had been used of a budget that the call does not fit.
func (j *judged) noteUsed(budget string, used *big.Rat) {
	digits, _ := used.FloatPrec() // It is a sum of decimals.
	j.used = j.used.With(budget, jsonv.Value{Kind: jsonv.Number, Text: used.FloatString(digits)})
}

// noteDecision keeps what explaining needs, if that was asked for.
func (j *judged) noteDecision(now time.Time, effects decide.Effects, r audit.Record) {
	if !j.Explain {
		return
	}
	j.decided = &explain.Input{
		Agent: j.Agent, Tool: j.Tool, Time: now, ActionPolicies: r.ActionPolicies, Approvals: r.Approvals,
		Stored: j.stored(effects), Guard: j.Guard.Guard,
	}
	for _, b := range j.Bindings {
		if b.Item != nil {
			j.decided.Actions = append(j.decided.Actions, b.Item.Action)
		}
	}
}

// explanation evaluates the call's rules again, so it is not for the time when the store is locked.
func (j *judged) explanation(d intent.Decision) []string {
	if j.decided == nil {
		return nil
	}
	in := *j.decided
	in.Decision = d
	return explain.Decision(in).Lines
}

package requests

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

const (
	// twinReach is how many of the latest records are searched for a release that had no request.
	twinReach = 2000
	maxBefore = 6
)

// A Dossier is a request with what else bears on the answer to it.
type Dossier struct {
	intent.Approval
	Now time.Time
	// Missing and Void are for an open request. Void has the approvals of it that no longer count.
	Missing []Missing
	Void    []audit.Record
	// Twin, if not nil, is the latest release of the same call, other than this request's own.
	Twin *audit.Record
	// Before is the latest that came before the hold in its session or, with none, for its user. It is oldest first.
	Before []Step
}

// Missing says how many more people must sign in a role, and who could.
type Missing struct {
	Role   string
	Count  int
	People []string
}

// A Step is a record with its call, if that is still there and short.
type Step struct {
	audit.Record
	Call jsonv.Value
}

// Dossier returns a request as Approval does, with its dossier.
func (in Inbox) Dossier(ctx context.Context, id string) (Dossier, error) {
	return access.Read(ctx, in.Log, identity.Read, func(v access.View) (d Dossier, _ error) {
		r, err := in.whole(v, id)
		if err != nil {
			return d, err
		}
		d.Approval, d.Now = r.Approval, v.Now
		var errs [3]error
		if r.open() {
			d.Missing = r.missing(v)
			d.Void, errs[0] = r.void(v)
		}
		if held := jsonv.Own(r.Call); r.Run == "" {
			d.Twin, errs[1] = r.twin(v, held)
			d.Before, errs[2] = r.before(v, held)
		}
		return d, cmp.Or(errs[:]...)
	})
}

func (r *Request) missing(v access.View) (all []Missing) {
	for _, need := range r.Requires {
		m := Missing{Role: need.Role, Count: max(need.Quorum, 1)}
		for _, who := range identity.All(v.Control) {
			switch {
			case !approval.Eligible(who, []intent.Requirement{need}):
			case r.ApprovedBy(v, who.Name):
				m.Count--
			case len(who.SSHKeys)+len(who.Passkeys) > 0:
				m.People = append(m.People, who.Name)
			}
		}
		if m.Count > 0 {
			all = append(all, m)
		}
	}
	return all
}

func (r *Request) void(v access.View) (void []audit.Record, _ error) {
	rows, err := v.Store.Records(store.Filter{From: r.Record, About: r.Record}, 50)
	for _, row := range rows {
		if given, damaged := audit.Parse(row.Body); damaged == nil && given.Verdict == intent.Approve && !r.ApprovedBy(v, given.By) {
			void = append(void, given)
		}
	}
	return void, err
}

func (r *Request) twin(v access.View, held jsonv.Value) (*audit.Record, error) {
	telling := cmp.Or(string(jsonv.Member(r.Call, "args")), `"tool":`)
	releases, err := v.Store.ReleasesHolding(r.Agent, r.Tool, telling, v.Seal.Size-twinReach)
	if err != nil {
		return nil, err
	}
	row, err := v.Store.LatestSpent(r.fingerprint, r.Record)
	if err != nil {
		return nil, err
	}
	if row != nil {
		if earlier, damaged := decode(v, row); damaged == nil {
			releases = append(releases, earlier.Released)
		}
	}
	for _, seq := range slices.Backward(slices.Sorted(slices.Values(releases))) {
		entry, err := ledger.Read(v.Store, seq)
		if err != nil && !isTampered(err) {
			return nil, err
		}
		if entry != nil && seq != r.Released && rejectionID(callOf(entry)) == rejectionID(held) {
			return &entry.Record, nil
		}
	}
	return nil, nil
}

func (r *Request) before(v access.View, held jsonv.Value) (steps []Step, _ error) {
	labels := store.NewLabels(held.Get("user").Text, held.Get("session").Text)
	if labels == (store.Labels{}) {
		return nil, nil
	}
	rows, err := v.Store.Records(store.Filter{To: r.Record, Agent: r.Agent, Labels: labels, Newest: true}, maxBefore)
	for _, row := range slices.Backward(rows) {
		entry, err := ledger.Read(v.Store, row.Seq)
		if isTampered(err) {
			continue
		} else if entry == nil {
			return nil, err
		}
		step := Step{Record: entry.Record}
		if len(entry.Stored) <= MaxListed {
			step.Call = callOf(entry)
		}
		steps = append(steps, step)
	}
	return steps, err
}

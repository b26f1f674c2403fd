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
)

// twinReach is how many of the latest records are searched for a release that had no request.
const twinReach = 2000

// A Dossier is a request with what else bears on the answer to it.
type Dossier struct {
	intent.Approval
	Now time.Time
	// Missing is for an open request.
	Missing []Missing
	// Twin, if not nil, is the latest release of the same call, other than this request's own. It is proven.
	Twin *audit.Record
}

// Missing says how many more people must sign in a role, and who could.
type Missing struct {
	Role   string
	Count  int
	People []string
}

// Dossier returns a request as Approval does, with its dossier.
func (in Inbox) Dossier(ctx context.Context, id string) (Dossier, error) {
	return access.Read(ctx, in.Log, identity.Read, func(v access.View) (d Dossier, _ error) {
		r, err := in.whole(v, id)
		if err != nil {
			return d, err
		}
		d.Approval, d.Now = r.Approval, v.Now
		if r.open() {
			d.Missing = r.missing(v)
		}
		if r.Run == "" {
			d.Twin, err = r.twin(v, jsonv.Own(r.Call))
		}
		return d, err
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
		stored, err := v.Store.Record(seq)
		if err != nil {
			return nil, err
		} else if stored == nil {
			continue
		}
		entry, err := v.Prover(v.Store).Prove(*stored)
		if err != nil && !isTampered(err) {
			return nil, err
		}
		if seq != r.Released && rejectionID(callOf(&entry)) == rejectionID(held) {
			return &entry.Record, nil
		}
	}
	return nil, nil
}

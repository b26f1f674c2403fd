package provenance

import (
	"slices"
	"strconv"

	"github.com/bridle/bridle/internal/rules/dest"
)

// A Role is what a call does with a target. An approval vouches for a target in one role.
type Role string

// The roles. The values are stored.
const (
	Read        Role = "read"
	Destination Role = "destination"
	ActedOn     Role = "target"
	InBody      Role = "link"
)

func (t Target) voucher(hash Hasher) uint64 {
	return hash("a" + string(t.Role) + " " + string(destFact(t.Dest)))
}

func approvedFact(voucher uint64) fact { return fact("a" + strconv.FormatUint(voucher, 16)) }

func (t Target) approvable() bool { return t.Role != "" && t.Dest != dest.Dest{} }

// Approvable reports whether approving the call would vouch for anything.
func (c Call) Approvable() bool { return slices.ContainsFunc(c.Targets, Target.approvable) }

// Vouchers returns what approving the call would vouch for. They count for nothing until Approve
// has been given them, so they may be stored while the answer is awaited.
func (c Call) Vouchers(hash Hasher) (vouchers []uint64) {
	done := map[Target]bool{}
	for _, t := range c.Targets {
		t.What, t.Link = "", ""
		if t.approvable() && !done[t] && len(done) < maxTargets {
			vouchers, done[t] = append(vouchers, t.voucher(hash)), true
		}
	}
	return vouchers
}

// Approve returns the sighting that a person's yes adds.
func Approve(vouchers []uint64, hash Hasher) Sighting {
	set := map[fact]bool{}
	for _, v := range vouchers {
		set[approvedFact(v)] = true
	}
	return Sighting{Source: Approved, Digests: digests(Approved, set, hash)}
}

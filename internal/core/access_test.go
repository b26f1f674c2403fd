package core_test

import (
	"slices"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/testkit"
)

func TestAKeyIsJudgedByItsHolderAsItIsNow(t *testing.T) {
	s := newSite(t)
	e, replica := s.open(allowAll), s.open(allowAll)
	ann := intent.Identity{Name: "ann", Holder: intent.Human}
	issued, err := e.AddKey(t.Context(), ann)
	testkit.Must(t, err)
	for _, role := range []string{"finance", "admin"} {
		ann.Roles = []string{role}
		_, err = e.AddKey(t.Context(), ann)
		testkit.Must(t, err)
		for _, at := range []*core.Core{e, replica} {
			acting, err := at.WithKey(t.Context(), issued.APIKey, identity.ReadOwn)
			if err != nil || !slices.Contains(acting.Who().Roles, role) {
				t.Fatalf("the key did not gain the role %s (%v)", role, err)
			}
		}
	}
	testkit.Must(t, e.Revoke(t.Context(), "ann", issued.KeyID))
	_, err = e.WithKey(t.Context(), issued.APIKey, identity.ReadOwn)
	refusedAs(t, err, intent.CodeUnauthorized)
	stale, err := replica.WithKnownKey(t.Context(), issued.APIKey, identity.ReadOwn)
	testkit.Must(t, err)
	s.expect(stale, pay("1"), intent.Block, intent.CodeUnauthorized)
	_, err = replica.WithKnownKey(t.Context(), issued.APIKey, identity.ReadOwn)
	refusedAs(t, err, intent.CodeUnauthorized)
}

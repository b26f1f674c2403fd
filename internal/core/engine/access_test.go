package engine_test

import (
	"slices"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core/engine"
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
		for _, at := range []*engine.Engine{e, replica} {
			acting, err := at.As(t.Context(), issued.APIKey, at == replica)
			if err != nil || !slices.Contains(acting.Caller().Roles, role) {
				t.Fatalf("the key did not gain the role %s (%v)", role, err)
			}
		}
	}
	testkit.Must(t, e.Revoke(t.Context(), "ann", issued.KeyID))
	_, err = e.As(t.Context(), issued.APIKey, false)
	refusedAs(t, err, intent.CodeUnauthorized)
	stale, err := replica.As(t.Context(), issued.APIKey, false)
	testkit.Must(t, err)
	s.expect(stale, pay("1"), intent.Block, intent.CodeUnauthorized)
	_, err = replica.As(t.Context(), issued.APIKey, true)
	refusedAs(t, err, intent.CodeUnauthorized)
}

package console

import (
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/tasks/spec"
	"github.com/bridle/bridle/internal/testkit"
)

func TestASpecsPageSaysWhereDataGoes(t *testing.T) {
	d := newDesk(t, core.Config{Data: t.TempDir(), Governed: true})
	issued, err := d.engine.AddKey(t.Context(), intent.Identity{Name: "maker", Holder: intent.Human, Roles: []string{"admin"}})
	testkit.Must(t, err)
	maker, err := d.engine.WithKey(t.Context(), issued.APIKey, identity.Propose)
	testkit.Must(t, err)
	s, err := spec.LoadExactly(spec.Config{Path: "../../../examples/expenses/harness.yaml"})
	testkit.Must(t, err)
	c, err := maker.Propose(t.Context(), intent.Proposal{Kind: intent.TaskSpec, Reason: "Receipts.", Content: s.Content})
	testkit.Must(t, err)
	page := d.get(d.admin, "changes/"+c.ID)
	for _, want := range []string{"sends each input to http://localhost:11434/v1", "every agent gains expense", "Read this receipt"} {
		if !strings.Contains(page, want) {
			t.Errorf("%q is not in %s", want, page)
		}
	}
}

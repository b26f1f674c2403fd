package decide_test

import (
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

func TestAPasswordIsMaskedWholeUnlessItIsACommandLine(t *testing.T) {
	p, err := guard.Load(guard.Source{Name: "p.yaml", Text: strings.NewReader("tools: {run: {shell: [password]}}")})
	testkit.Must(t, err)
	for tool, want := range map[string]string{"login": "k7Rw2x$(halt)", "Run": "k7Rw2x"} {
		v, err := call.ParseJSON([]byte(`{"tool":"`+tool+`","args":{"password":"k7Rw2x$(halt)"}}`), 8)
		testkit.Must(t, err)
		c, err := call.Decode(v)
		testkit.Must(t, err)
		set := decide.Alone(p).Set
		c.Agent = set.DefaultAgent()
		hits := decide.Judge(decide.Input{Call: c}, set).Hits
		if len(hits) != 1 || hits[0].Text[hits[0].Findings[0].Start:hits[0].Findings[0].End] != want {
			t.Errorf("%s: got %+v, want %q masked", tool, hits, want)
		}
	}
}

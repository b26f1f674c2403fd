package engine_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

func TestAPinOfTheFirstReleaseStaysValid(t *testing.T) {
	p, err := guard.Load(guard.Source{Text: strings.NewReader("defaultAction: allow")})
	testkit.Must(t, err)
	e, err := core.Open(t.Context(), core.Config{Policy: p, Data: t.TempDir()})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, e.Close()) })
	tool := func(required string) []byte {
		return []byte(`{"name":"read","inputSchema":{"required":[` + required + `]}}`)
	}
	testkit.Must(t, e.PinAsWritten(t.Context(), "bot", "files", jsonv.Own(tool(`"c","a","b"`))))
	for _, c := range []struct {
		required string
		changed  int
	}{{`"c","a","b"`, 0}, {`"b","c","a"`, 0}, {`"b","c"`, 1}, {`"c","b"`, 1}, {`"a","b","c"`, 0}} {
		got, err := e.Offer(t.Context(), call.Offer{Agent: "bot", Source: "files", Tools: []json.RawMessage{tool(c.required)}})
		if testkit.Must(t, err); len(got.Changed) != c.changed {
			t.Errorf("with %s required, changed: %v", c.required, got.Changed)
		}
	}
}

package call_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/testkit"
)

func FuzzReviveFindsWhatScanDid(f *testing.F) {
	token := testkit.Token()
	for _, args := range []string{
		`{"b":"` + token + ` [SECRET:x] a@b.example ` + token + `","a":["c@d.example"]}`, `{"password":12345678901}`,
		`{"a@b.example":"c@d.example"}`, `{"a.b":"c@d.example","a":{"b":"e@f.example"}}`, `{"` + token + `":1}`, `{"n":4242424242424242.0}`,
	} {
		f.Add(args)
	}
	describe := func(hits []call.Hit) (all []string) {
		for _, hit := range hits {
			for _, found := range hit.Findings {
				all = append(all, fmt.Sprint(hit.Path(), hit.IsKey, len(hit.Text), found.Kind, found.Start, found.End))
			}
		}
		slices.Sort(all)
		return all
	}
	f.Fuzz(func(t *testing.T, text string) {
		args, err := jsonv.Parse([]byte(text), 8)
		if err != nil || args.Kind != jsonv.Object {
			return
		}
		c := &call.Call{Tool: "t", Args: args}
		hits := c.Scan()
		u, ok := c.Conceal(hits, func(string) string { return "mac" }).Revive(call.Findings(hits))
		if ok && !slices.Equal(describe(u.Hits), describe(hits)) || u.Secrets == nil && (!ok || !jsonv.Equal(u.Args, args)) {
			t.Errorf("got %s with %v, want %v", u.Args.Literal(), describe(u.Hits), describe(hits))
		}
	})
}

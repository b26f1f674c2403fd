package widen_test

import (
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/evidence/widen"
)

func TestEachPartThatWidensIsFound(t *testing.T) {
	for name, c := range map[string][3]string{
		"two of three": {
			`{defaultAction: allow, hold: [{tool: a, when: {n: {gt: 1}}}, {tool: b, when: {n: {gt: 5}}}, {tool: c, when: {n: {gt: 1}}}]}`,
			`{defaultAction: allow, hold: [{tool: a, when: {n: {gt: 2}}}, {tool: b, when: {n: {gt: 4}}}, {tool: c, when: {n: {lt: 1}}}]}`,
			"hold[0] yes, hold[2] yes",
		},
		"each needs the other": {`{block: [{tool: a}]}`, `{allow: [{tool: a}]}`, "allow[0] yes, block[0] yes"},
		"each hides the other": {`{allow: [{tool: z}]}`, `{allow: [{tool: z}, {tool: a}, {tool: [a]}]}`, "allow[1] yes, allow[2] yes"},
		"a rule moves": {
			`{defaultAction: allow, block: [{tool: a}, {tool: b}, {tool: c}]}`, `{defaultAction: allow, block: [{tool: b}, {tool: c}, {tool: a}]}`, "",
		},
		"a setting": {`{version: "1", hold: [{tool: a}]}`, `{version: "2", mode: observe, hold: [{tool: a}]}`, "mode yes"},
	} {
		var got []string
		for _, p := range widen.Parts(read(t, c[0]), read(t, c[1]), nil, replay.Player(t.Context(), nil), intent.Limits{}.OrDefault()) {
			got = append(got, p.Part+" "+p.Widens)
		}
		if strings.Join(got, ", ") != c[2] {
			t.Errorf("%s: got %q, want %q", name, got, c[2])
		}
	}
}

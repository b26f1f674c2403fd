package mcp

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheNextCallSeesHowTheLastEnded(t *testing.T) {
	const rounds = 20
	var policy strings.Builder
	policy.WriteString("allow:\n  - {tool: 'test*'}\n")
	for i := range rounds {
		fmt.Fprintf(&policy, "  - {tool: stage%d, after: test%[1]d}\n  - {tool: deploy%[1]d, after: {tool: test%[1]d, succeeded: true}}\n", i)
	}
	x := newSite(t, policy.String()).relay()
	for i := range rounds {
		test := calling(1, fmt.Sprint("test", i), "{}")
		relays(x.client, x.server, test)
		relays(x.server, x.client, answering(1, `{"isError":true,"content":[]}`))
		x.client.says(calling(2, fmt.Sprint("stage", i), "{}"))
		x.quiet()
		x.client.hears("Bridle blocked")

		relays(x.client, x.server, test)
		relays(x.server, x.client, answering(1, saying("passed")))
		relays(x.client, x.server, calling(3, fmt.Sprint("deploy", i), "{}"))
		relays(x.server, x.client, answering(3, saying("done")))
	}
}

package mcp

import (
	"slices"
	"testing"
	"time"

	"github.com/bridle/bridle/internal/testkit"
)

// BenchmarkProxy reports what the proxy adds to the median call, with its durable records.
func BenchmarkProxy(b *testing.B) {
	for _, provenance := range []string{"off", "balanced"} {
		b.Run("provenance="+provenance, func(b *testing.B) {
			x := newSite(b, "allow: [{tool: read}]\nprovenance: "+provenance).relay()
			cmd, play := played(b)
			bare, err := start(cmd)
			testkit.Must(b, err)
			defer bare.stop()
			direct := talk{client: newPeer(b, bare.out, bare.in), server: play()}
			trip := func(x talk) time.Duration {
				began := time.Now()
				relays(x.client, x.server, calling(1, "read", `{"path":"docs/notes.txt"}`))
				relays(x.server, x.client, answering(1, saying("The meeting has moved to the afternoon.")))
				return time.Since(began)
			}
			var with, without []time.Duration
			for b.Loop() {
				with, without = append(with, trip(x)), append(without, trip(direct))
			}
			slices.Sort(with)
			slices.Sort(without)
			b.ReportMetric(float64((with[len(with)/2] - without[len(without)/2]).Microseconds()), "µs-added")
		})
	}
}

package task

import (
	"context"
	"encoding/json"
	"os"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/testkit"
)

// uncommitted is a real store, which is read for freezes, and to which nothing is written.
type uncommitted struct{ store }

func (uncommitted) EndRun(_ context.Context, end call.RunEnd) (intent.Run, error) {
	return end.Run, nil
}

// BenchmarkRun measures the example's run with one repair, from a Go value to a struct.
func BenchmarkRun(b *testing.B) {
	type expense struct {
		Merchant   string `json:"merchant"`
		TotalCents int    `json:"totalCents"`
	}
	input, err := os.ReadFile("../examples/expenses/receipt.json")
	testkit.Must(b, err)
	for _, name := range []string{"harness", "committed"} {
		b.Run(name, func(b *testing.B) {
			r, err := Open(b.Context(), Config{Spec: "../examples/expenses/harness.yaml", Env: "offline", Data: b.TempDir()})
			testkit.Must(b, err)
			if name == "harness" {
				r.store = uncommitted{r.store}
			}
			b.ReportAllocs()
			for b.Loop() {
				if result, err := Run[expense](b.Context(), r, "expense", json.RawMessage(input)); err != nil || result.Repairs != 1 {
					b.Fatal(result, err)
				}
			}
			testkit.Must(b, r.Close())
		})
	}
}

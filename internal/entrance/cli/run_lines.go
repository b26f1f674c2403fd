package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/rules/call"
)

// many prints results in the order of their lines.
func (c *runCmd) many(a *app, in io.Reader, start startRun) error {
	ctx, stop := context.WithCancel(a.ctx)
	defer stop()
	results := make(chan chan intent.Run, max(c.Concurrency, 1)-1) // One more is being waited for.
	var readErr error
	go func() {
		defer close(results)
		for line, err := range textio.Lines(in, a.limits().Bytes) {
			if readErr = err; err != nil {
				return
			}
			result := make(chan intent.Run, 1)
			select {
			case results <- result:
			case <-ctx.Done():
				return
			}
			input, err := call.ParseLine(line, a.limits())
			go func() { result <- c.one(ctx, start, line.Number, input, err) }()
		}
	}()
	var status exit
	var total intent.Run
	runs, counts, working := int64(0), map[intent.RunStatus]int{}, newProgress("%d runs")
	for result := range results {
		r := <-result
		working.clear()
		if status = max(status, c.print(a, r)); r.ID == "" {
			status = exitUnusable
		}
		if err := a.flush(); err != nil {
			return err
		}
		runs, total.Repairs, total.CostUSD = runs+1, total.Repairs+r.Repairs, total.CostUSD+r.CostUSD
		counts[r.Status]++
		working.show(runs)
	}
	working.clear()
	a.notef("%s: %d completed, %d escalated, %d blocked, %d failed; %s; $%s", words.Count(runs, "run"), counts[intent.RunCompleted],
		counts[intent.RunEscalated], counts[intent.RunBlocked], counts[intent.RunFailed], words.Count(total.Repairs, "repair"), fmt.Sprintf("%.6f", total.CostUSD))
	return cmp.Or(readErr, status.orNil())
}

// one turns a line that could not be run into a failed run with no id.
func (c *runCmd) one(ctx context.Context, start startRun, number int, input jsonv.Value, fault error) (r intent.Run) {
	code := intent.CodeBadInput
	if fault == nil {
		if r, fault = start(ctx, input); fault == nil {
			return r
		}
		code = refusal.Code(fault)
	}
	return intent.Run{Task: c.Task, Status: intent.RunFailed, Error: &intent.Error{Code: code, Message: fmt.Sprintf("line %d: %v", number, fault)}}
}

// Bench measures Bridle beside what people would pick instead, and prints the ratios. Each
// comparison checks that both sides give the same answers before it times them.
//
// Its arguments choose among rules, detectors, server, growth and proxy. The default is all of them.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(chosen []string) (err error) {
	parts := map[string]func(*lab) error{"rules": rules, "detectors": detectors, "server": server, "growth": growth, "proxy": proxy}
	if len(chosen) == 0 {
		chosen = []string{"rules", "detectors", "server", "growth", "proxy"}
	}
	l := &lab{out: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	if l.dir, err = os.MkdirTemp("", "bridle-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(l.dir)) }()
	fmt.Printf("%s on %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, name := range chosen {
		if parts[name] == nil {
			return fmt.Errorf("there is no part %q; choose among rules, detectors, server, growth and proxy", name)
		}
		fmt.Println()
		if err := errors.Join(parts[name](l), l.stop(), l.out.Flush()); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// Each server takes so many rounds, and each library so many shorter turns. That spreads a
// machine's noise over all sides.
const (
	rounds = 7
	turns  = 21
)

func median[T ~int64 | ~float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// race returns the median time of one call of each side.
func race(sides ...func()) []time.Duration {
	times := make([][]time.Duration, len(sides))
	for range turns {
		for i, side := range sides {
			runtime.GC() // so that none pays for another's garbage
			start, calls := time.Now(), 0
			for batch := 1; time.Since(start) < 100*time.Millisecond; batch = min(2*batch, 256) {
				for range batch {
					side()
				}
				calls += batch
			}
			times[i] = append(times[i], time.Since(start)/time.Duration(calls))
		}
	}
	medians := make([]time.Duration, len(sides))
	for i := range sides {
		medians[i] = median(times[i])
	}
	return medians
}

func ratio[T ~int64 | ~float64](a, b T) float64 { return float64(a) / float64(b) }

package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// peakMemory returns a process's greatest resident size in MB, as Linux gives it, and elsewhere 0.
func peakMemory(pid int) (megabytes float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(line, &megabytes)
	return megabytes / 1000
}

// growth fills two stores through their servers. All their calls are in one budget's window.
func growth(l *lab) error {
	if err := l.build("bridle", "..", "./cmd/bridle"); err != nil {
		return err
	}
	sizes := []int{100_000, 1_000_000}
	var targets []target
	var pids []int
	var sites []site
	for _, size := range sizes {
		s, err := l.newSite(servedPolicy(), "--data", l.path(fmt.Sprint(size)))
		if err != nil {
			return err
		}
		t, pid, err := s.serve(fmt.Sprint(size, " records"), 1)
		if err == nil {
			_, err = t.load(allowed, connections, size)
		}
		if err != nil {
			return err
		}
		targets, pids, sites = append(targets, t), append(pids, pid), append(sites, s)
	}
	verifying := make([][]time.Duration, len(sites))
	for range 3 {
		for i, s := range sites {
			start := time.Now()
			if err := s.verify(sizes[i]); err != nil {
				return err
			}
			verifying[i] = append(verifying[i], time.Since(start))
		}
	}
	alone, err := compare(targets, 1, 500)
	if err != nil {
		return err
	}
	together, err := compare(targets, connections, 4000)
	if err != nil {
		return err
	}
	l.row("GROWTH\t%s\t%s\tRATIO", strings.ToUpper(targets[0].name), strings.ToUpper(targets[1].name))
	row := func(name, format string, of func(int) float64) {
		l.row("%s\t"+format+"\t"+format+"\t%.2f", name, of(0), of(1), of(1)/of(0))
	}
	row("A lone decision", "%.2f ms", func(i int) float64 { return milliseconds(alone[i].p50) })
	row("One of 64 at once", "%.2f ms", func(i int) float64 { return milliseconds(together[i].p50) })
	row("Decisions a second", "%.0f", func(i int) float64 { return together[i].rate })
	row("The server's peak memory", "%.0f MB", func(i int) float64 { return peakMemory(pids[i]) })
	row("Verifying, for each record", "%.1f µs", func(i int) float64 { return 1e6 * median(verifying[i]).Seconds() / float64(sizes[i]) })
	return nil
}

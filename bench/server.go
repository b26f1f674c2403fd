package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/entrance/words"
)

const (
	connections = 64
	budget      = 2_000_000_000
)

// servedPolicy is the ten rules, and a budget that every allowed call is charged to.
func servedPolicy() string {
	return writeRules(10, false).yaml + fmt.Sprintf("budgets: {spend: {tool: 'svc*', sum: amount, limit: %d, per: day}}\n", budget)
}

// serve starts replicas of a server on the site, and returns the last one's process id too.
func (s site) serve(name string, replicas int) (t target, pid int, _ error) {
	t = target{name: name, path: "/guard", apiKey: s.apiKey, request: "%s", answer: `"action":"%s"`}
	for range replicas {
		address, started, err := s.start("bridle", slices.Concat([]string{"serve", "--log-level=warn"}, s.flags, []string{"--listen"})...)
		if err != nil {
			return t, 0, err
		}
		t.addresses, pid = append(t.addresses, address), started
	}
	return t, pid, nil
}

// verify checks that the log is whole, and holds a record for each decision that was given.
func (s site) verify(decisions int) error {
	status, noStatus := bridle[struct{ Decisions int }](s, "", "status")
	_, broken := bridle[struct{}](s, "", "audit", "verify")
	if err := errors.Join(noStatus, broken); err != nil || status.Decisions == decisions {
		return err
	}
	return fmt.Errorf("the log has %d decisions, and %d were given", status.Decisions, decisions)
}

// charged checks that the budget holds so many timed calls, to the unit, by two calls more.
func (t target) charged(calls int) error {
	room := budget
	for n := range calls {
		room -= allowed[n%len(allowed)].amount
	}
	_, err := t.load([]sample{{"svc0.pay", room, intent.Hold}, {"svc0.pay", room + 1, intent.Block}}, 1, 2)
	return err
}

func (l *lab) serveEcho() (target, error) {
	if err := l.build("echo", ".", "./echo"); err != nil {
		return target{}, err
	}
	address, _, err := l.start("echo")
	return target{name: "A bare echo", addresses: []string{address}, path: "/", request: "%s", answer: `"amount"%.0s`}, err
}

func (l *lab) serveOPA() (target, error) {
	noPolicy := os.WriteFile(l.path("guard.rego"), []byte(writeRules(10, false).rego), 0o600)
	if err := errors.Join(l.build("opa", ".", "github.com/open-policy-agent/opa"), noPolicy); err != nil {
		return target{}, err
	}
	// By default it would log each request, and ask its makers for the latest version.
	address, _, err := l.start("opa", "run", "--server", "--skip-version-check", "--log-level=error", l.path("guard.rego"), "--addr")
	return target{
		name: "OPA, which just evaluates", addresses: []string{address},
		path: "/v1/data/guard/action", request: `{"input":%s}`, answer: `"result":"%s"`,
	}, err
}

func server(l *lab) error {
	if err := l.build("bridle", "..", "./cmd/bridle"); err != nil {
		return err
	}
	echo, noEcho := l.serveEcho()
	opa, noOPA := l.serveOPA()
	if err := errors.Join(noEcho, noOPA); err != nil {
		return err
	}
	const atOPA, atSQLite = 1, 2
	targets, sites := []target{echo, opa}, []site{}
	add := func(name string, replicas int, flags ...string) error {
		s, err := l.newSite(servedPolicy(), flags...)
		if err != nil {
			return err
		}
		t, _, err := s.serve(name, replicas)
		targets, sites = append(targets, t), append(sites, s)
		return err
	}
	if err := add("Bridle on SQLite", 1, "--data", l.path("served")); err != nil {
		return err
	}
	database := os.Getenv("BRIDLE_TEST_DATABASE")
	for replicas := 1; replicas <= 2 && database != ""; replicas++ {
		schema, err := l.newSchema(database)
		if err == nil {
			err = add("Bridle on PostgreSQL, "+words.Count(replicas, "replica"), replicas, "--database", schema, "--key-file", l.path("key"))
		}
		if err != nil {
			return err
		}
	}
	const warmUp, count = 2000, 20_000
	for _, t := range targets {
		if _, err := t.load(samples, connections, warmUp); err != nil {
			return err
		}
	}
	results, err := compare(targets, connections, count)
	for i, s := range sites {
		err = errors.Join(err, targets[atSQLite+i].charged(warmUp/len(samples)*len(allowed)+rounds*count), s.verify(warmUp+rounds*count+2))
	}
	if err != nil {
		return err
	}
	l.row("SERVER, %d CONNECTIONS\tA SECOND\tP50\tP99\tTIMES OPA\tTIMES SQLITE", connections)
	for i, r := range results {
		l.row("%s\t%.0f\t%.1f ms\t%.1f ms\t%.2f\t%.2f", targets[i].name, r.rate, milliseconds(r.p50), milliseconds(r.p99),
			r.rate/results[atOPA].rate, r.rate/results[atSQLite].rate)
	}
	if database == "" {
		l.row("PostgreSQL was left out; name one in BRIDLE_TEST_DATABASE.")
	}
	return nil
}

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

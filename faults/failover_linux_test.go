package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

func (c *cluster) baseBackup() {
	c.run("pg_basebackup", "-D", "copy", "--checkpoint", "fast", "--no-sync")
}

// startCopy stops the cluster, and starts the copy in its place with some more files.
func (c *cluster) startCopy(files map[string]string) {
	c.stop(immediate)
	data := filepath.Join(c.dir, "data")
	testkit.Must(c.t, os.RemoveAll(data))
	testkit.Must(c.t, os.Rename(filepath.Join(c.dir, "copy"), data))
	for name, text := range files {
		testkit.Must(c.t, os.WriteFile(filepath.Join(data, name), []byte(text), 0o644))
	}
	c.start()
}

func (c *cluster) promote() {
	c.startCopy(map[string]string{"standby.signal": ""})
	c.sql("SELECT pg_promote()")
}

func (c *cluster) recoverToPoint() {
	c.startCopy(map[string]string{
		"recovery.signal":      "",
		"postgresql.auto.conf": "restore_command = '/bin/false'\nrecovery_target = 'immediate'\nrecovery_target_action = 'promote'\n",
	})
	await(c.t, "the recovery to end", func() bool {
		conn, err := pgx.Connect(c.t.Context(), c.url())
		testkit.Must(c.t, err)
		defer func() { _ = conn.Close(c.t.Context()) }()
		var recovering bool
		return conn.QueryRow(c.t.Context(), "SELECT pg_is_in_recovery()").Scan(&recovering) == nil && !recovering
	})
}

func (c *cluster) dump() { c.run("pg_dump", "-Fc", "-n", "plain", "-f", "dump") }

func (c *cluster) loadDump() { c.run("pg_restore", "--clean", "--if-exists", "-d", "postgres", "dump") }

// only sends every later call to one server, once that has found its database again.
func (l *load) only(up *server) {
	l.replicas[0].Store(up)
	l.replicas[1].Store(nil)
	await(l.t, "a server to be ready", l.ready)
}

// A loss is a way to copy a database, and to go on from the copy.
type loss struct {
	name, warning string
	copy, resume  func(*cluster)
	// told says that PostgreSQL itself tells of it, so that a server which has seen more goes on.
	told, long bool
}

var losses = []loss{
	{name: "a promoted standby", warning: "another timeline", told: true, copy: (*cluster).baseBackup, resume: (*cluster).promote},
	{name: "a base backup", warning: "base backup", told: true, copy: (*cluster).baseBackup, resume: func(c *cluster) { c.startCopy(nil) }},
	{name: "a dump", warning: "from a dump", copy: (*cluster).dump, resume: (*cluster).loadDump},
	{name: "a point in time", warning: "another timeline", told: true, long: true, copy: (*cluster).baseBackup, resume: (*cluster).recoverToPoint},
	{name: "a base backup, restarted", warning: "base backup", told: true, long: true, copy: (*cluster).baseBackup, resume: func(c *cluster) {
		c.startCopy(nil)
		c.stop(fast)
		c.start()
	}},
	{name: "a dump in another cluster", warning: "another PostgreSQL cluster", told: true, long: true, copy: (*cluster).dump, resume: func(c *cluster) {
		c.init("copy")
		c.startCopy(nil)
		c.sql("CREATE ROLE plain LOGIN")
		c.loadDump()
	}},
}

// An approval is spent after the copy was made, and so is unspent in the copy.
func TestLostCommits(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	l := &load{site: onPostgres(t, c.plainURL())}
	idle, busy := l.start(0), l.start(1)
	for _, how := range losses {
		if how.long && !*soak {
			continue
		}
		t.Log(how.name)
		l.only(idle)
		spent, asked := l.approved(), l.want(numbered("pay", 0), intent.Hold, "")
		how.copy(c)
		l.only(busy)
		l.want(spent, intent.Allow, "")
		how.resume(c)

		goOn := []*server{idle, l.start(0)}
		if how.told {
			goOn = append(goOn, busy)
		}
		for _, up := range goOn {
			l.only(up)
			l.want(spent, intent.Hold, "bridle audit restored")
			l.wantWarning(how.warning)
			l.want(l.plain(), intent.Allow, "")
			l.want(l.approved(), intent.Allow, "")
		}
		if err := l.approve(asked.ApprovalID); err == nil || !strings.Contains(err.Error(), how.warning) {
			t.Errorf("approving a request from before gave %v", err)
		}
		l.replicas[0].Store(busy)
		if !how.told {
			l.awaitFault(busy, "bridle audit restored")
			l.want(spent, "", "")
		} else if out, err := l.command("audit", "intact").CombinedOutput(); err == nil || !strings.Contains(string(out), "now lacks") {
			t.Errorf("declaring that nothing was lost gave %v: %s", err, out)
		}

		l.run("audit", "restored")
		for _, up := range []*server{idle, busy} {
			l.only(up)
			l.wantWarning("")
			l.want(spent, intent.Hold, "")
		}
		l.run("audit", "verify")
	}

	// A server that knows of a freeze which the copy lacks does not go on.
	c.baseBackup()
	l.run("freeze", "bot")
	l.want(l.plain(), intent.Block, "frozen")
	c.startCopy(nil)
	l.awaitFault(busy, "rolled back")
	l.want(l.plain(), "", "")
}

// awaitFault waits until a server tells a person what is wrong with its store. Agents are not told.
func (l *load) awaitFault(up *server, text string) {
	await(l.t, "a server to see the rollback", func() bool {
		_, err := up.person.Snapshot(l.t.Context())
		return err != nil && strings.Contains(err.Error(), text)
	})
}

func TestNothingLost(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	l := &load{site: onPostgres(t, c.plainURL())}
	up := l.start(0)
	for _, ordinary := range []func(){
		func() { c.stop(fast); c.start() },
		func() { c.stop(immediate); c.start() },
		func() { c.stop(fast); c.start() },
		func() {
			c.sql("VACUUM (FULL, FREEZE) plain.records, plain.head", "SELECT pg_stat_reset_shared('archiver')")
		},
		func() {
			c.sql("REVOKE EXECUTE ON FUNCTION pg_control_system, pg_current_wal_lsn FROM PUBLIC") // as a provider may
			c.stop(immediate)
			c.start()
			l.only(up)
			c.sql("GRANT EXECUTE ON FUNCTION pg_control_system, pg_current_wal_lsn TO PUBLIC")
			c.stop(fast)
			c.start()
		},
	} {
		in := l.approved()
		ordinary()
		l.only(up)
		l.wantWarning("")
		l.want(in, intent.Allow, "")
	}

	c.sql("REVOKE EXECUTE ON FUNCTION pg_last_wal_replay_lsn FROM PUBLIC")
	l.run("freeze", "other")
	c.sql("GRANT EXECUTE ON FUNCTION pg_last_wal_replay_lsn TO PUBLIC")

	moves := []func(){func() { c.baseBackup(); c.promote() }}
	if *soak {
		moves = append(moves, func() {
			c.stop(fast)
			c.init("copy")
			c.run("pg_upgrade", "-b", c.bin, "-B", c.bin, "-d", "data", "-D", "copy", "--no-sync")
			c.startCopy(nil)
		})
	}
	for _, move := range moves {
		in := l.approved()
		move()
		l.only(up)
		l.want(in, intent.Hold, "bridle audit intact")
		l.run("audit", "intact", "--reason", "The standby was synchronous.")
		l.wantWarning("")
		l.want(in, intent.Allow, "")
		l.want(in, intent.Hold, "")
	}
	l.run("audit", "verify")
}

func TestFolderCopiedBack(t *testing.T) {
	t.Parallel()
	l := &load{site: onSQLite(t)}
	store, backup := filepath.Join(l.dir, "store"), filepath.Join(l.dir, "backup")
	if born, _ := command(t.Context(), l.dir, "stat", "-c", "%W", store).Output(); len(born) < 3 {
		t.Skip("this file system does not say when a file was made")
	}
	l.start(0)
	spent := l.approved()
	testkit.Must(t, command(t.Context(), l.dir, "cp", "-a", store, backup).Run())
	l.want(spent, intent.Allow, "")
	l.kill(0)
	testkit.Must(t, os.RemoveAll(store))
	testkit.Must(t, os.Rename(backup, store))
	l.start(0)
	l.wantWarning("copied or restored")
	l.want(spent, intent.Hold, "bridle audit restored")
	l.want(l.approved(), intent.Allow, "")
}

// PostgreSQL's clock is moved by a function that comes before its own in the search path.
func TestPostgresClockJumps(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	ahead := func(hours int) {
		c.sql(fmt.Sprintf(`CREATE OR REPLACE FUNCTION public.clock_timestamp() RETURNS timestamptz
			LANGUAGE sql AS $$ SELECT pg_catalog.clock_timestamp() + interval '%d hours' $$`, hours))
	}
	ahead(0)
	l := &load{site: onPostgres(t, c.url()+"&search_path=public,pg_catalog")}
	l.start(0)
	spend, first, second := l.exhausted(), l.approved(), l.approved()

	ahead(48) // under a running server
	l.want(spend, intent.Block, "")
	l.want(first, intent.Allow, "")
	l.wantWarning("jumped 48h0m0s forward")
	if out, err := l.command("audit", "clock").CombinedOutput(); err == nil || !strings.Contains(string(out), "48h0m0s apart") {
		t.Errorf("following a clock that is in dispute gave %v: %s", err, out)
	}
	ahead(0)
	l.wantWarning("")

	l.kill(0)
	ahead(48) // before a server starts
	l.start(0)
	l.want(spend, intent.Block, "")
	l.want(second, intent.Hold, "database's clock is 48h0m0s ahead")
	l.wantWarning("database's clock")
	ahead(0)
	l.wantWarning("")
	l.want(second, intent.Allow, "")

	ahead(-48)
	l.wantWarning("48h0m0s ahead of the store's clock")
	l.want(l.approved(), intent.Allow, "")
	ahead(0)
	l.wantWarning("")
	l.want(spend, intent.Block, "")
	var report struct{ OK bool }
	if json.Unmarshal(l.run("audit", "verify", "--json"), &report) != nil || !report.OK {
		t.Error("the log does not verify")
	}
}

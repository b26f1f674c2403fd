package faults

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

// pooler starts PgBouncer before a cluster, with its defaults but for some lines. It returns a URL.
func (c *cluster) pooler(lines string) string {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer"
	}
	testkit.Program(c.t, program)
	for name, text := range map[string]string{
		"users.txt": `"bridle" ""` + "\n",
		"pooler.ini": fmt.Sprintf("[databases]\npostgres = host=%s port=5432\n[pgbouncer]\nunix_socket_dir = %[1]s\nlisten_port = 6432\n"+
			"auth_type = trust\nauth_file = users.txt\nadmin_users = bridle\n%s\n", c.dir, lines),
	} {
		testkit.Must(c.t, os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o644))
	}
	cmd := c.command(program, "pooler.ini")
	testkit.Must(c.t, cmd.Start())
	c.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	address := strings.Replace(c.url(), "port=5432", "port=6432", 1)
	await(c.t, "PgBouncer to start", func() bool {
		conn, err := pgx.Connect(c.t.Context(), address)
		return err == nil && conn.Close(c.t.Context()) == nil
	})
	return address
}

// clients counts the connections to PgBouncer, but for the one that asks.
func (c *cluster) clients() (n int) {
	conn, err := pgx.Connect(c.t.Context(), "postgres:///pgbouncer?user=bridle&port=6432&host="+url.QueryEscape(c.dir))
	testkit.Must(c.t, err)
	defer func() { _ = conn.Close(c.t.Context()) }()
	results, err := conn.PgConn().Exec(c.t.Context(), "SHOW CLIENTS").ReadAll()
	testkit.Must(c.t, err)
	return len(results[0].Rows) - 1
}

func TestPgBouncer(t *testing.T) {
	t.Parallel()
	for _, mode := range []struct {
		name, lines, params string
		most                int
		long                bool
	}{
		{name: "session", params: "&search_path=own", most: 8},
		// The pooler drops this search path without a word, and gives each transaction another connection.
		{name: "transaction", lines: "pool_mode = transaction\nserver_round_robin = 1\nignore_startup_parameters = options",
			params: "&pool_max_conns=3&options=-c%20search_path%3Down", most: 6},
		{name: "crowded", lines: "default_pool_size = 6", params: "&search_path=own", most: 8, long: true},
	} {
		if mode.long && !*soak {
			continue
		}
		t.Run(mode.name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			c.sql("CREATE SCHEMA own")
			l := &load{site: onPostgres(t, c.pooler(mode.lines)+mode.params)}
			l.start(0)
			l.start(1)
			l.begin()
			for range times(2, 20) {
				l.windUp()
				l.run("freeze", "other")
				await(t, "the pools to be within their bounds", func() bool { return c.clients() <= mode.most })
			}
			l.finish()
			if l.failures() > 0 {
				t.Errorf("%d calls failed, the last with %v", l.failures(), l.lastError)
			}
			await(t, "idle connections to be given back", func() bool { return c.clients() == 0 })
			l.run("audit", "prune", "--before", "0s")
			l.run("freeze", "bot")
			l.want(l.plain(), intent.Block, "frozen")
			c.sql("SELECT FROM own.records")
		})
	}
}

package faults

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/bridle/bridle/internal/testkit"
)

// A cluster is a PostgreSQL of one test's own, which listens on a socket in its folder alone.
type cluster struct {
	t        *testing.T
	bin, dir string
	owner    *syscall.Credential
	process  *exec.Cmd
}

func newCluster(t *testing.T) *cluster {
	c := placeCluster(t)
	c.init("data")
	c.start()
	return c
}

// placeCluster makes the folder of one that has no data yet.
func placeCluster(t *testing.T) *cluster {
	initdb := "initdb"
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); debian != nil {
		initdb = debian[len(debian)-1]
	}
	testkit.Program(t, initdb)
	initdb, err := exec.LookPath(initdb)
	testkit.Must(t, err)
	c := &cluster{t: t, bin: filepath.Dir(initdb), dir: t.TempDir()}
	if os.Getuid() == 0 { // PostgreSQL does not run as root.
		nobody, err := user.Lookup("nobody")
		testkit.Must(t, err)
		id, err := strconv.Atoi(nobody.Uid)
		testkit.Must(t, err)
		c.owner = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
		testkit.Must(t, os.Chown(c.dir, id, id))
		testkit.Must(t, os.Chmod(filepath.Dir(c.dir), 0o711))
	}
	testkit.Must(t, os.Chmod(c.dir, 0o700))
	t.Cleanup(func() { c.stop(immediate) })
	return c
}

// init makes small segments, which are quick to copy.
func (c *cluster) init(data string) {
	c.run("initdb", "-D", data, "-U", "bridle", "-A", "trust", "-E", "UTF8", "--no-sync", "--wal-segsize", "1")
}

func (c *cluster) run(program string, args ...string) {
	c.t.Helper()
	if out, err := c.command(program, args...).CombinedOutput(); err != nil {
		c.t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

// sql runs statements as the superuser, each by itself.
func (c *cluster) sql(statements ...string) {
	c.t.Helper()
	conn, err := pgx.Connect(c.t.Context(), c.url())
	testkit.Must(c.t, err)
	defer func() { _ = conn.Close(c.t.Context()) }()
	for _, statement := range statements {
		_, err := conn.Exec(c.t.Context(), statement)
		testkit.Must(c.t, err)
	}
}

// plainURL makes a role with no rights but to a schema of its own, and connects as that.
func (c *cluster) plainURL() string {
	c.sql("CREATE ROLE plain LOGIN", "CREATE SCHEMA plain AUTHORIZATION plain")
	return strings.Replace(c.url(), "user=bridle", "user=plain", 1)
}

func (c *cluster) command(program string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(program) {
		program = filepath.Join(c.bin, program)
	}
	cmd := command(context.Background(), c.dir, program, args...)
	cmd.Env = append(cmd.Env, "PGHOST="+c.dir, "PGUSER=bridle", "PGDATABASE=postgres")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.owner, Pdeathsig: immediate}
	return cmd
}

func (c *cluster) socket() string { return filepath.Join(c.dir, ".s.PGSQL.5432") }

func (c *cluster) url() string {
	return "postgres:///postgres?user=bridle&port=5432&host=" + url.QueryEscape(c.dir)
}

// start turns synchronous_commit off, so that a crash loses the latest commits unless Bridle turns it
// on. With fsync off they still reach the kernel, which no fault here stops.
func (c *cluster) start() {
	c.process = c.command("postgres", "-D", "data", "-h", "", "-p", "5432", "-k", c.dir, "-c", "synchronous_commit=off", "-c", "fsync=off")
	testkit.Must(c.t, c.process.Start())
	await(c.t, "PostgreSQL to start", func() bool {
		conn, err := pgx.Connect(c.t.Context(), c.url())
		return err == nil && conn.Close(c.t.Context()) == nil
	})
}

func (c *cluster) stop(mode syscall.Signal) {
	if c.process != nil {
		testkit.Must(c.t, c.process.Process.Signal(mode))
		_ = c.process.Wait()
		c.process = nil
	}
}

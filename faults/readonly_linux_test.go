package faults

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/bridle/bridle/internal/testkit"
)

const firstRelease = "../compat/testdata/v1"

// checkReadOnly wants the store to be examined as the export has it, and a write to say why it fails.
func (s *site) checkReadOnly(as *syscall.SysProcAttr, export []byte, refusal string) {
	s.t.Helper()
	try := func(args ...string) ([]byte, error) {
		cmd := s.command(args...)
		cmd.SysProcAttr = as
		return cmd.CombinedOutput()
	}
	records := export[:bytes.LastIndex(export, []byte(`{"checkpoint"`))]
	wanted := map[string][]byte{"audit verify": []byte("ok: "), "audit list --json": records, "audit export": export}
	if *soak {
		wanted["audit show 1"], wanted["status"] = []byte(`"record"`), []byte("Decisions")
	}
	for command, want := range wanted {
		if out, err := try(strings.Fields(command)...); err != nil || !bytes.Contains(out, want) {
			s.t.Errorf("%s on %v: %v\n%.500s", command, s.store, err, out)
		}
	}
	if out, err := try("freeze", "bot"); err == nil || !strings.Contains(string(out), refusal) {
		s.t.Errorf("a freeze on %v: %v\n%s", s.store, err, out)
	}
}

func mustRead(t *testing.T, path ...string) []byte {
	content, err := os.ReadFile(filepath.Join(path...))
	testkit.Must(t, err)
	return content
}

func TestAReadOnlyFolder(t *testing.T) {
	const size = 8 << 20
	onOwnDisk(t, size, func(disk string) {
		s := onSQLite(t)
		s.start(0)
		testkit.Must(t, s.stock(3, 100))
		s.kill(0) // Its latest records are in the write-ahead log alone.
		exports, live := map[string][]byte{}, filepath.Join(s.dir, "store")
		add := func(name, from string) { testkit.Must(t, os.CopyFS(filepath.Join(disk, name), os.DirFS(from))) }
		add("log and index", live)
		add("log", live)
		testkit.Must(t, os.Remove(filepath.Join(disk, "log", "bridle.db-shm")))
		export := s.run("audit", "export")
		add("closed", live)
		add("format 1", firstRelease)
		exports["log and index"], exports["log"], exports["closed"] = export, export, export
		exports["format 1"] = mustRead(t, firstRelease, "export.jsonl")
		check := func(name string, as *syscall.SysProcAttr, refusal string) {
			t.Helper()
			dir := filepath.Join(disk, name)
			before, _ := filepath.Glob(dir + "/*")
			s.store = []string{"--data", dir}
			s.checkReadOnly(as, exports[name], refusal)
			if after, _ := filepath.Glob(dir + "/*"); strings.Join(after, " ") != strings.Join(before, " ") {
				t.Errorf("the files were %v, and are %v", before, after)
			}
		}

		testkit.Must(t, syscall.Mount("", disk, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
		for name := range exports {
			check(name, nil, "read-only")
		}
		testkit.Must(t, syscall.Mount("", disk, "", syscall.MS_REMOUNT, ""))
		fill(t, filepath.Join(disk, "ballast"), size)
		check("closed", nil, "disk is full")
		check("log", nil, "disk is full")
		testkit.Must(t, os.Remove(filepath.Join(disk, "ballast")))
		files, _ := filepath.Glob(disk + "/*/*")
		for _, file := range files {
			testkit.Must(t, os.Chmod(file, 0o400))
		}
		for _, name := range []string{"log", "closed", "log and index", "format 1"}[:times(1, 4)] {
			check(name, asUser(1000), "read-only")
		}
	})
}

func TestAReadOnlyDatabase(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	s := onPostgres(t, c.url())
	conn, err := pgx.Connect(t.Context(), c.url())
	testkit.Must(t, err)
	_, err = conn.Exec(t.Context(), "CREATE SCHEMA old; SET search_path = old;"+string(mustRead(t, firstRelease, "postgres.sql"))+
		"CREATE ROLE auditor LOGIN IN ROLE pg_read_all_data")
	testkit.Must(t, err)
	testkit.Must(t, conn.Close(t.Context()))
	oldKey := filepath.Join(s.dir, "old.key")
	testkit.Must(t, os.WriteFile(oldKey, mustRead(t, firstRelease, "bridle.key"), 0o600))
	export := s.run("audit", "export")
	check := func(url, refusal string) {
		t.Helper()
		s.store = []string{"--database", url, "--key-file", "key"}
		s.checkReadOnly(nil, export, refusal)
		s.store = []string{"--database", url + "&search_path=old", "--key-file", oldKey}
		s.checkReadOnly(nil, mustRead(t, firstRelease, "export.jsonl"), refusal)
	}
	check(strings.Replace(c.url(), "user=bridle", "user=auditor", 1), "permission denied")
	c.stop(fast)
	testkit.Must(t, os.WriteFile(filepath.Join(c.dir, "data", "standby.signal"), nil, 0o644))
	c.start()
	check(c.url(), "read-only")
}

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/bridle/bridle/internal/testkit"
)

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(text)
}

func freePort(t *testing.T) (port string, release func() error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port), listener.Close
}

// TestDeploymentGuide runs docs/deployment.md, with names and ports of its own.
func TestDeploymentGuide(t *testing.T) {
	for program := range strings.FieldsSeq("bash curl openssl psql pg_dump pg_restore createdb dropdb") {
		testkit.Program(t, program)
	}
	database := testkit.Postgres(t)
	admin, err := pgx.Connect(t.Context(), database)
	testkit.Must(t, err)
	name := "test_" + strings.ToLower(rand.Text())
	t.Cleanup(func() {
		ctx := context.Background()
		testkit.Must(t, failure(admin.Exec(ctx, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")))
		testkit.Must(t, failure(admin.Exec(ctx, "DROP ROLE IF EXISTS "+name)))
		testkit.Must(t, admin.Close(ctx))
	})
	first, releaseFirst := freePort(t)
	second, releaseSecond := freePort(t)
	own := strings.NewReplacer("bridle_server", name, "bridle_log", name, "8470", first, "8480", second)

	var script strings.Builder
	script.WriteString("set -euxo pipefail\ntrap 'kill $(jobs -p) 2> /dev/null || true' EXIT\n")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(readFile(t, "../../docs/deployment.md"), -1) {
		if !strings.HasPrefix(block[1], "# Not run: ") {
			// A failure before && would not end the script.
			script.WriteString(strings.ReplaceAll(own.Replace(block[1]), " && ", "; "))
		}
	}
	c, dir := admin.Config(), t.TempDir()
	cmd := exec.CommandContext(t.Context(), "bash", save(t, []byte(script.String())))
	cmd.Dir, cmd.WaitDelay = dir, time.Minute
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir,
		"PGHOST=" + c.Host, fmt.Sprint("PGPORT=", c.Port), "PGUSER=" + c.User, "PGPASSWORD=" + c.Password, "PGSSLMODE=prefer",
	}
	testkit.Must(t, errors.Join(releaseFirst(), releaseSecond()))
	out, err := cmd.CombinedOutput()
	if err != nil || strings.Count(string(out), `{"ok":true}`) != 5 {
		t.Fatalf("%v:\n%s", err, out)
	}

	// The current secret alone does not open the backup.
	status := exec.CommandContext(t.Context(), "bash", "-c", own.Replace(`set -e
		dropdb --force bridle_log; createdb --owner bridle_server bridle_log; pg_restore -d bridle_log bridle.dump
		bridle audit restored --key-file bridle.key --database "postgres://$PGHOST:$PGPORT/bridle_log"`))
	status.Dir, status.Env = dir, cmd.Env
	if out, _ := status.CombinedOutput(); !strings.Contains(string(out), "signed with another key") {
		t.Errorf("with the later secret alone: %s", out)
	}
}

func TestTheSystemdUnit(t *testing.T) {
	testkit.Program(t, "systemd-analyze")
	program, err := exec.LookPath("bridle")
	testkit.Must(t, err)
	unit := strings.Replace(readFile(t, "../../deploy/bridle.service"), "/usr/local/bin/bridle", program, 1)
	path := filepath.Join(testkit.Folder(t, map[string]string{"bridle.service": unit}), "bridle.service")
	// A key that it does not know is just a warning, which names the file.
	if out, err := exec.CommandContext(t.Context(), "systemd-analyze", "verify", path).CombinedOutput(); err != nil || strings.Contains(string(out), "bridle") {
		t.Errorf("%v: %s", err, out)
	}
}

func TestDeployedVariablesAreFlags(t *testing.T) {
	help := run(t, "serve", "--help")
	for _, file := range []string{"deploy/bridle.service", "deploy/Containerfile", "docs/deployment.md"} {
		for _, name := range regexp.MustCompile(`BRIDLE_\w+`).FindAllString(readFile(t, "../../"+file), -1) {
			if !strings.Contains(help, "($"+name+")") {
				t.Errorf("%s sets %s, which the server does not read", file, name)
			}
		}
	}
}

func TestAlertRules(t *testing.T) {
	testkit.Program(t, "promtool")
	for _, args := range []string{"check config --syntax-only prometheus.yml", "check rules alerts.yml", "test rules alerts.test.yml"} {
		cmd := exec.CommandContext(t.Context(), "promtool", strings.Fields(args)...)
		cmd.Dir = "../../deploy"
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
	tests := readFile(t, "../../deploy/alerts.test.yml")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(readFile(t, "../../deploy/alerts.yml"), -1) {
		if !strings.Contains(tests, `alertname="`+alert[1]+`"`) {
			t.Errorf("no test makes %s fire", alert[1])
		}
	}
}

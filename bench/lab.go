package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/crypto/ssh"
)

// A lab is a temporary folder, and the processes that run from it.
type lab struct {
	dir string
	out *tabwriter.Writer
	// undo is run backwards at the end of each part.
	undo []func() error
}

func (l *lab) row(format string, args ...any) { fmt.Fprintf(l.out, format+"\n", args...) }

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

func (l *lab) stop() (err error) {
	for _, undo := range slices.Backward(l.undo) {
		err = errors.Join(err, undo())
	}
	l.undo = nil
	return err
}

// build makes a static program in the lab. Bridle is built in its own module, with its own versions of libraries.
func (l *lab) build(name, module, pkg string) error {
	cmd := exec.Command("go", "build", "-C", module, "-o", l.path(name), pkg)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return cmd.Run()
}

// start runs a server on a free port of loopback, whose address it adds to the arguments.
func (l *lab) start(name string, args ...string) (address string, pid int, _ error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", 0, err
	}
	address = free.Addr().String()
	cmd := exec.Command(l.path(name), append(args, address)...)
	cmd.Stderr = os.Stderr
	if err := errors.Join(free.Close(), cmd.Start()); err != nil {
		return "", 0, err
	}
	l.undo = append(l.undo, func() error {
		defer func() { _ = cmd.Wait() }() // It reports the signal.
		return cmd.Process.Kill()
	})
	for range 300 {
		if conn, err := net.Dial("tcp", address); err == nil {
			return address, cmd.Process.Pid, conn.Close()
		}
		time.Sleep(100 * time.Millisecond)
	}
	return "", 0, fmt.Errorf("%s does not listen", name)
}

// A site is a store whose policy two admins have put in effect.
type site struct {
	*lab
	flags []string
	// apiKey is the agent's.
	apiKey string
}

// bridle runs a command on the site, and decodes the JSON that it prints.
func bridle[Out any](s site, apiKey string, args ...string) (out Out, _ error) {
	cmd := exec.Command(s.path("bridle"), slices.Concat(args, s.flags, []string{"--json"})...)
	var complaint strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), "BRIDLE_API_KEY="+apiKey), &complaint
	text, err := cmd.Output()
	if err != nil {
		return out, fmt.Errorf("bridle %s: %w: %s", strings.Join(args, " "), err, &complaint)
	}
	return out, json.Unmarshal(text, &out)
}

func (l *lab) newSite(policy string, flags ...string) (site, error) {
	_, private, _ := ed25519.GenerateKey(nil) // It never fails.
	block, noBlock := ssh.MarshalPrivateKey(private, "")
	public, noPublic := ssh.NewPublicKey(private.Public())
	if err := errors.Join(noBlock, noPublic); err != nil {
		return site{}, err
	}
	type made struct{ APIKey, ID string }
	s := site{lab: l, flags: flags}
	err := errors.Join(os.WriteFile(l.path("id"), pem.EncodeToMemory(block), 0o600),
		os.WriteFile(l.path("id.pub"), ssh.MarshalAuthorizedKey(public), 0o600), os.WriteFile(l.path("guard.yaml"), []byte(policy), 0o600))
	step := func(apiKey string, args ...string) (m made) {
		if err == nil {
			m, err = bridle[made](s, apiKey, args...)
		}
		return m
	}
	s.apiKey = step("", "keys", "add", "agent", "--agent").APIKey
	step("", "keys", "add", "checker", "--human", "--role=admin", "--ssh-key", l.path("id.pub"))
	maker := step("", "keys", "add", "maker", "--human", "--role=admin")
	change := step(maker.APIKey, "policy", "propose", l.path("guard.yaml"), "--reason=bench")
	step("", "policy", "approve", change.ID, "--ssh-key", l.path("id"))
	return s, err
}

// newSchema returns the URL of an empty schema in a database.
func (l *lab) newSchema(database string) (string, error) {
	ctx, schema := context.Background(), "bench_"+strings.ToLower(rand.Text())
	u, noURL := url.Parse(database)
	conn, noConn := pgx.Connect(ctx, database)
	if err := errors.Join(noURL, noConn); err != nil {
		return "", err
	}
	l.undo = append(l.undo, func() error {
		_, err := conn.Exec(ctx, "DROP SCHEMA "+schema+" CASCADE")
		return errors.Join(err, conn.Close(ctx))
	})
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = query.Encode()
	_, err := conn.Exec(ctx, "CREATE SCHEMA "+schema)
	return u.String(), err
}

package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
)

// Past holds the flags of a command that reads past calls.
type Past struct {
	Calls string `placeholder:"FILE" help:"Read calls from this file, one to a line, in place of a store or a server."`
	Agent string `env:"BRIDLE_AGENT" placeholder:"NAME" help:"Just this agent's recorded calls. In a file, the agent of calls that name none."`
	Since moment `placeholder:"TIME" help:"Just the calls recorded from this date, time or age, such as 2026-03-31 or 7d."`
}

// storeFlagged reports whether a flag, and not just a variable, names a store or a server.
func (a *app) storeFlagged() bool {
	return a.Data+a.Database+a.Server != os.Getenv("BRIDLE_DATA")+os.Getenv("BRIDLE_DATABASE")+os.Getenv("BRIDLE_SERVER")
}

// read runs fn on the calls, with progress. The site is nil for a file. requests is as in history.FromFile.
func (p Past) read(a *app, requests bool, fn func(source history.Source, name string, b *site) error) error {
	if p.Calls == "" {
		b, err := a.reader()
		if err != nil {
			return err
		}
		return fn(counted(history.FromLog(a.ctx, b, audit.Query{Agent: p.Agent, Since: p.Since.Time})), b.Store(), &b.site)
	}
	if a.storeFlagged() {
		return errors.New("both a file of calls and a store are named; give one of --calls, --data, --database and --server")
	}
	if !p.Since.IsZero() {
		return errors.New("a file does not say when its calls were made; leave out --since")
	}
	in, err := open(p.Calls)
	if err != nil {
		return fmt.Errorf("reading the calls: %w", err)
	}
	defer in.Close()
	return fn(counted(history.FromFile(in, a.limits(), requests)), nameOf(p.Calls), nil)
}

func counted(source history.Source) history.Source {
	return func(yield func(*history.Entry, error) bool) {
		working, done := newProgress("read %d calls"), int64(0)
		defer working.clear()
		for e, err := range source {
			if done++; !yield(e, err) {
				return
			}
			working.show(done)
		}
	}
}

// fromHere has those of a file's calls that are wanted, and name no host, made from this machine,
// as `bridle guard` would under the earliest of the policies that reads their commands or paths.
func fromHere(source history.Source, wanted func(*call.Call) bool, policies ...*guard.Policy) history.Source {
	var callers []*local.Caller
	for _, p := range policies {
		callers = append(callers, local.NewCaller(p.Files))
	}
	return func(yield func(*history.Entry, error) bool) {
		for e, err := range source {
			for _, here := range callers {
				if err != nil || e.Logged() || e.Call == nil || e.Host.Kind > jsonv.Null || !wanted(e.Call) {
					break
				}
				err = here.Locate(e.Call)
				e.Located = nil // Both versions are to see the same call.
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

package local

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A Caller speaks for this machine in calls that name no host. It protects nothing.
type Caller struct {
	machine Machine
	err     error
	files   func(tool string) (shell []cond.Path, declared bool)
}

// NewCaller fixes the project as the working directory's. files is as a guard policy's Files, or nil if a server has the policy.
func NewCaller(files func(tool string) ([]cond.Path, bool)) *Caller {
	if files == nil {
		files = func(string) ([]cond.Path, bool) { return nil, true }
	}
	m, err := Here()
	return &Caller{m, err, files}
}

// Locate fills in the host and the cwd of a call that names no host, if they can bear on the
// decision. Its paths start from the working directory, as they will for the tool. A nil Caller does nothing.
func (caller *Caller) Locate(c *call.Call) error {
	if caller == nil || c.Host.Kind > jsonv.Null {
		return nil
	}
	shell, declared := caller.files(c.Tool)
	if !declared {
		return nil
	}
	c.Located = &call.Located{Cwd: c.Cwd}
	here, err := os.Getwd()
	if err := cmp.Or(caller.err, err); err != nil {
		return c.SetHost(&intent.Host{Veto: "this machine's working directory is not known: " + err.Error()})
	}
	here = resolved(here)
	switch {
	case c.Cwd == "" && here != caller.machine.Root:
		c.Cwd = here
	case c.Cwd != "" && !filepath.IsAbs(c.Cwd) && !strings.HasPrefix(c.Cwd, "~") && !strings.HasPrefix(c.Cwd, "/"):
		c.Cwd = here + "/" + c.Cwd // It is not cleaned, since .. may come after a link.
	}
	s := caller.machine.survey(c.Tool, c.Args, c.Cwd, shell)
	if s.overrun {
		s.host.Veto = tooMany
	}
	return c.SetHost(s.host)
}

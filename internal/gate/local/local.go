// Package local tells the guard what it cannot know without this machine: where the project
// is, where symbolic links lead, and whether a call would interfere with Bridle itself.
package local

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/project"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A Machine is where an agent's tools run. It is safe for concurrent use.
type Machine struct {
	// Root is the project's folder and Home the user's, which is empty if there is none.
	Root, Home string
	// Protected lists the files and folders that no call may touch, whether or not they exist.
	Protected []string
	// Readable lists those of them that a call may read and commit, such as the policy.
	Readable []string
	// Server is the address of the one that decides, if any. A request to its port on this machine is not like others.
	Server string
}

// Here returns the machine as seen from the working directory, with nothing protected yet.
func Here() (Machine, error) {
	root, err := project.Root()
	if err != nil {
		return Machine{}, fmt.Errorf("finding the project: %w", err)
	}
	home, _ := os.UserHomeDir() // With none, no path is known to be in it.
	return Machine{Root: root, Home: home}, nil
}

// Describe returns what this machine knows about a call, which is never nil. It has a veto if the call
// touches what is protected, or runs one of Bridle's changing commands.
//
// shell lists the arguments that are command lines. If it is empty, those with the usual
// names are. Any other string may be a path. The tool's name tells one that deletes or moves
// the folder of a protected file from one that lists it.
func (m Machine) Describe(tool string, args jsonv.Value, cwd string, shell []cond.Path) *intent.Host {
	s := m.survey(tool, args, cwd, shell)
	s.host.Veto = m.veto(s)
	return s.host
}

// resolved returns a folder without links, as the paths in it will be.
func resolved(folder string) string {
	if end, err := filepath.EvalSymlinks(folder); err == nil && folder != "" {
		return end
	}
	return folder
}

// A Caller speaks for this machine in calls that name no host. It protects nothing.
type Caller struct {
	machine Machine
	err     error
	files   func(tool string) (shell []cond.Path, declared bool)
}

// NewCaller fixes the project as the working directory's. files is as a guard policy's Files, or nil if
// a server has the policy. server is as in a Machine.
func NewCaller(files func(tool string) ([]cond.Path, bool), server string) *Caller {
	if files == nil {
		files = func(string) ([]cond.Path, bool) { return nil, true }
	}
	m, err := Here()
	m.Server = server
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
	here = resolved(here)
	if !utf8.ValidString(here) {
		err = errors.New("its name is not UTF-8; rename it")
	}
	if err := cmp.Or(caller.err, err); err != nil {
		return c.SetHost(&intent.Host{Veto: "this machine's working directory is not known: " + err.Error()})
	}
	switch {
	case c.Cwd == "" && here != caller.machine.Root:
		c.Cwd = here
	case c.Cwd != "" && !filepath.IsAbs(c.Cwd) && !strings.HasPrefix(c.Cwd, "~") && !strings.HasPrefix(c.Cwd, "/"):
		_, notHere := os.Stat(here + "/" + c.Cwd)
		if _, notAtRoot := os.Stat(caller.machine.Root + "/" + c.Cwd); notHere != nil && notAtRoot == nil { // It was meant from the root.
			here = caller.machine.Root
		}
		c.Cwd = here + "/" + c.Cwd // It is not cleaned, since .. may come after a link.
	}
	s := caller.machine.survey(c.Tool, c.Args, c.Cwd, shell)
	if s.overrun {
		s.host.Veto = tooMany
	}
	return c.SetHost(s.host)
}

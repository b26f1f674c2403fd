// Package local tells the guard what it cannot know without this machine: where the project
// is, where symbolic links lead, and whether a call would interfere with Bridle itself.
package local

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/project"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A Machine is where an agent's tools run. It is safe for concurrent use.
type Machine struct {
	// Root is the project's folder and Home the user's, which is empty if there is none.
	Root, Home string
	// Protected lists the files and folders that no call may touch, whether or not they exist.
	Protected []string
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

// Describe returns the host's word on a call, which is never nil. It has a veto if the call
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

package cli

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/bridle/bridle/internal/base/project"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/gate/local"
)

// adapterFlags say how a hook or a proxy decides.
type adapterFlags struct {
	Policy   string `env:"BRIDLE_POLICY" placeholder:"FILE" help:"The guard policy, such as bridle init writes. Required unless there is a --server."`
	Policies string `env:"BRIDLE_POLICIES" placeholder:"DIR" help:"A folder of the action policies that its tools are bound to."`
	Agent    string `env:"BRIDLE_AGENT" placeholder:"NAME" help:"The agent that makes the calls."`
}

func checkWait(wait time.Duration) error {
	if wait < 0 || wait > 24*time.Hour {
		return errors.New("--wait is out of range; give 0s to 24h")
	}
	return nil
}

// load reads the policies. It warns of nothing, since a host reads what its hook prints.
func (f *adapterFlags) load(a *app) (c core.Config, err error) {
	c = core.Config{Agent: f.Agent}
	switch {
	case a.Server != "" && (f.Policy != "" || f.Policies != ""):
		// The server may have been named by a variable, which the agent's project can set.
		return c, errors.New("both a policy file and a server are named; give one of --policy and --server, or of their BRIDLE_ variables")
	case a.Server != "":
		return c, nil
	case isStdin(f.Policy):
		return c, errors.New("no policy file is named; give --policy FILE, which `bridle init` writes, or --server URL")
	}
	if c.Policy, err = a.loadPolicy(f.Policy); err != nil {
		return c, err
	}
	c.Files, err = a.readFolder(f.Policies)
	return c, err
}

// machine describes this one, with all that an agent on it must leave alone: the stores, the key,
// this program, every host's hook settings, and the policy files that are given and not empty.
func (a *app) machine(policies ...string) (local.Machine, error) {
	m, err := local.Here()
	if err != nil {
		return m, err
	}
	program, err := os.Executable()
	state, stateErr := project.DataDir()
	if a.Data == "" {
		err = cmp.Or(err, stateErr)
	}
	if stateErr == nil {
		m.Protected = append(m.Protected, filepath.Dir(state))
	}
	m.Protected = append(m.Protected, hook.SettingsFiles(m.Root, m.Home)...)
	for _, path := range append(policies, a.Data, a.KeyFile, program) {
		if path != "" && err == nil {
			path, err = filepath.Abs(path)
			m.Protected = append(m.Protected, path)
		}
	}
	return m, err
}

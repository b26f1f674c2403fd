package child

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/server"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
)

// settings are those of a harness in the parent.
type settings struct {
	// The policy is in PolicyFile or in Policy. There, a `when` that is a number is one of the parent's Functions.
	PolicyFile string         `json:"policyFile"`
	Policy     jsontext.Value `json:"policy"`
	Functions  uint16         `json:"functions"`
	Policies   string         `json:"policies"`
	Agent      string         `json:"agent"`
	// Approve says that the parent has a callback for holds.
	Approve bool `json:"approve"`

	Spec string `json:"spec"`
	Env  string `json:"env"`

	Data        string `json:"data"`
	Database    string `json:"database"`
	KeyFile     string `json:"keyFile"`
	AuditSecret string `json:"auditSecret"`
}

type opened struct {
	Warnings []string `json:"warnings"`
}

// whenWait bounds one call of a `when` function, during which the store may be locked.
const whenWait = 10 * time.Second

// open loads all that can be at fault before it makes a store. Its error lists every fault, one to a line.
func (c *child) open(ctx context.Context, s settings) (out opened, err error) {
	c.opening.Lock()
	defer c.opening.Unlock()
	if c.server.Load() != nil {
		return out, refusal.New(intent.CodeConflict, "a store is open already")
	}
	config, serving := s.store(c.Defaults), server.Config{Log: c.Log, MaxQueue: 1, Operator: true}
	if config.Policy, err = c.loadPolicy(s); err != nil {
		return out, refusal.BadInput(err)
	}
	if s.Policies != "" {
		if config.Files, err = policyset.ReadFolder(s.Policies, config.Limits); err != nil {
			return out, refusal.BadInput(err)
		}
	}
	if s.Spec != "" {
		if serving.Runner, err = c.loadSpec(ctx, s); err != nil {
			return out, refusal.BadInput(err)
		}
		config.CheckCorrection = serving.Runner.CheckCorrection
	}
	if s.Approve {
		serving.Approve = c.approve
	}
	if serving.Core, err = core.Open(ctx, config); err != nil {
		return out, err
	}
	started, err := server.New(ctx, serving)
	if err != nil {
		return out, errors.Join(err, serving.Core.Close())
	}
	c.server.Store(started)
	return opened{warnings(config)}, nil
}

// store puts what the parent names in place of the defaults.
func (s settings) store(c core.Config) core.Config {
	if s.Data != "" || s.Database != "" {
		c.Data, c.Database = s.Data, s.Database
	}
	c.KeyFile, c.Secret, c.Agent = cmp.Or(s.KeyFile, c.KeyFile), s.AuditSecret, s.Agent
	return c
}

func warnings(c core.Config) (all []string) {
	if c.Policy != nil {
		for _, warning := range placed(c.Policy.Warnings) {
			all = append(all, warning.String())
		}
	}
	if c.Secret != "" && len(c.Secret) < 32 {
		all = append(all, "the audit secret is short enough to guess; use one such as `openssl rand -hex 32` prints")
	}
	return all
}

func (c *child) loadPolicy(s settings) (*guard.Policy, error) {
	source := guard.Source{Name: s.PolicyFile, Text: bytes.NewReader(s.Policy), Limits: c.Defaults.Limits}
	if s.PolicyFile != "" {
		file, err := os.Open(s.PolicyFile)
		if err != nil {
			return nil, fmt.Errorf("reading the policy: %w", err)
		}
		defer file.Close()
		source.Text = file
	} else if s.Policy == nil {
		return nil, nil
	}
	for index := range int(s.Functions) {
		source.Funcs = append(source.Funcs, c.when(index))
	}
	policy, err := guard.Load(source)
	if problems, ok := errors.AsType[doc.Problems](err); ok {
		return nil, placed(problems)
	}
	return policy, err
}

// placed says where the problems are that have no file.
func placed(problems []doc.Problem) (out doc.Problems) {
	for _, p := range problems {
		if p.File == "" {
			p.File, p.Line = "the policy", 0
		}
		out = append(out, p)
	}
	return out
}

// when is a condition that the parent evaluates. Anything but a prompt true or false is unknown.
func (c *child) when(index int) cond.Func {
	type question struct {
		Index  int           `json:"index"`
		Intent intent.Intent `json:"intent"`
	}
	return func(in intent.Intent) (bool, error) {
		ctx, cancel := context.WithTimeout(c.channel.life, whenWait)
		defer cancel()
		holds, err := ask[*bool](ctx, &c.channel, "when", question{index, withArgs(in)})
		if err != nil || holds == nil {
			return false, cmp.Or(err, errors.New("the function gave no boolean"))
		}
		return *holds, nil
	}
}

func (c *child) approve(ctx context.Context, in intent.Intent, held intent.Decision) (bool, error) {
	type question struct {
		Intent   intent.Intent   `json:"intent"`
		Decision intent.Decision `json:"decision"`
	}
	return ask[bool](ctx, &c.channel, "approve", question{withArgs(in), held})
}

// withArgs spares the parent's functions a test for a call that has none.
func withArgs(in intent.Intent) intent.Intent {
	if len(in.Args) == 0 || string(in.Args) == "null" {
		in.Args = []byte("{}")
	}
	return in
}

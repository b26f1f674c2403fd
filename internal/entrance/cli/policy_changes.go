package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/changes"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/tasks/spec"
)

type proposeCmd struct {
	File string `arg:"" optional:"" complete:"files" help:"An action policy, a guard policy, a connector, a task spec or a person. Default: standard input."`
	ProposalFlags
	Tests string `placeholder:"FILE" help:"The policy's test cases. Default: the test file beside it."`
	Env   string `placeholder:"NAME" help:"For a task spec: lay harness.NAME.yaml over it. Default: BRIDLE_ENV, else HARNESSWEAVER_ENV."`
}

// ProposalFlags are those of every command that proposes.
type ProposalFlags struct {
	Reason string `required:"" help:"Why, for the person who checks it. The log keeps it for good."`
	For    string `placeholder:"PERSON" help:"The person behind it, who cannot then approve it. A service's key must name one."`
}

// proposal checks the tests here too, where their faults have places.
func (c *proposeCmd) proposal(a *app) (p intent.Proposal, _ error) {
	switch isSpec := spec.Is(c.File, a.limits()); {
	case isSpec && c.Tests != "":
		return p, errors.New("--tests is for a guard policy or an action policy")
	case isSpec:
		return a.specProposal(c.File, c.Env)
	case c.Env != "":
		return p, errors.New("--env goes with the file of a task spec, which has kind: Harness")
	}
	it, err := a.readItem(c.File)
	if err != nil {
		return p, err
	}
	a.warn(it.Warnings)
	p = intent.Proposal{Kind: it.Kind, Content: it.Content}
	if c.Tests == "" && !isStdin(c.File) {
		c.Tests, err = policyset.TestsOf(c.File)
	}
	if c.Tests == "" || err != nil {
		return p, err
	}
	suite, err := a.readSuite(c.Tests, it)
	if err == nil {
		p.Tests = suite.Content
	}
	return p, err
}

func (c *proposeCmd) Run(a *app) error {
	proposal, err := c.proposal(a)
	if problems, ok := errors.AsType[doc.Problems](err); ok {
		a.warnAs("", problems)
		return exitFailed
	} else if err != nil {
		return err
	}
	return c.propose(a, proposal)
}

func (f ProposalFlags) propose(a *app, proposal intent.Proposal) error {
	proposal.Reason, proposal.OnBehalfOf = f.Reason, f.For
	s, err := a.writer()
	if err != nil {
		return err
	}
	// On a store the API key still says who proposes, since the approver must be another.
	if s.local != nil {
		if s.desk, err = s.local.WithKey(a.ctx, strings.TrimSpace(os.Getenv("BRIDLE_API_KEY")), identity.Propose); err != nil {
			return fmt.Errorf("a proposal needs an admin's key, or one with the scope propose, in BRIDLE_API_KEY: %w", err)
		}
	}
	change, err := s.Propose(a.ctx, proposal)
	if err != nil {
		return err
	}
	asJSON(a, wire.AsPolicyChange(change))
	if change.InEffect {
		a.line("Nothing was proposed: %s %s %s is in effect in %s, by %s.", change.Kind, change.Name, change.Version, s.Store(), change.ID)
		return nil
	}
	if change.Evidence != nil {
		a.line("Evidence: %s", words.Evidence(change.Evidence))
	}
	if ev := change.Evidence; ev != nil && change.Kind != intent.GuardPolicy && change.Kind != intent.ActionPolicy {
		a.widening(ev.Widens, ev.Why, ev.Example)
	}
	a.line("Proposed %s %s %s in %s, by %s. Another admin puts it in effect with:",
		change.Kind, change.Name, change.Version, s.Store(), words.Proposer(change))
	a.line("  bridle policy approve %s --ssh-key FILE", change.ID)
	return nil
}

type retireCmd struct {
	Kind string `arg:"" enum:"agent,guard_policy,action_policy,connector,task_spec" help:"One of ${enum}."`
	Name string `arg:"" help:"Its name. A connector's is its action."`
	ProposalFlags
}

func (c *retireCmd) Run(a *app) error {
	return c.proposeAbout(a, intent.Retirement, changes.Subject{Kind: intent.ChangeKind(c.Kind), Name: c.Name})
}

type reinstateCmd struct {
	Agent string `arg:"" help:"The agent."`
	ProposalFlags
}

func (c *reinstateCmd) Run(a *app) error {
	return c.proposeAbout(a, intent.Reinstatement, changes.Subject{Kind: changes.Agent, Name: c.Agent})
}

func (f ProposalFlags) proposeAbout(a *app, kind intent.ChangeKind, subject changes.Subject) error {
	content, err := jsonv.Marshal(subject)
	if err != nil {
		return err
	}
	return f.propose(a, intent.Proposal{Kind: kind, Content: content})
}

type pendingCmd struct {
	ID  string `arg:"" optional:"" help:"Show this change with its content and evidence."`
	All bool   `help:"List answered changes too."`
}

func (c *pendingCmd) Run(a *app, s reader) error {
	if c.ID != "" {
		change, err := s.Change(a.ctx, c.ID)
		if err != nil {
			return err
		}
		asJSON(a, wire.AsPolicyChange(change))
		return a.change(change, a.argumentsIn(s.site))
	}
	a.row("ID", "STATUS", "KIND", "NAME", "VERSION", "BY", "EVIDENCE", "REASON")
	status := intent.ChangePending
	if c.All {
		status = ""
	}
	for change, err := range s.Changes(a.ctx, status, 0) {
		if err != nil {
			return err
		}
		asJSON(a, wire.AsPolicyChange(change))
		a.row(change.ID, words.Standing(change), string(change.Kind), change.Name, change.Version,
			words.Proposer(change), words.Evidence(change.Evidence), change.Reason)
	}
	return a.endTable("change", s.Store())
}

func (p *printer) change(c intent.Change, arguments func(intent.Sample) []byte) error {
	p.line("Change    %s, %s", c.ID, words.Standing(c))
	p.line("Of        %s %s %s", c.Kind, c.Name, c.Version)
	if c.Base != "" {
		p.line("Replaces  %s", c.Base)
	}
	p.line("Proposed  by %s at %s: %s", words.Proposer(c), c.Proposed.Format(time.RFC3339), c.Reason)
	if len(c.Makers) > 1 {
		p.line("Makers    %s, none of whom can approve it", strings.Join(c.Makers, ", "))
	}
	p.line("Content")
	show := p.indented
	if c.Kind == intent.TaskSpec {
		show = p.specContent
	}
	if err := show(c.Content); err != nil || c.Evidence == nil || p.jsonOnly {
		return err
	}
	if c.Stale {
		p.line("This change is stale, so the evidence below may be out of date. Propose it again.")
	}
	if c.Kind == intent.TaskSpec { // It has no tests, and no calls to replay.
		p.edits(c.Evidence.Diff)
		p.widening(c.Evidence.Widens, c.Evidence.Why, "")
		return nil
	}
	p.evidence(c.Evidence, c.Base == "", arguments)
	return nil
}

type (
	approveChangeCmd struct{ answerCmd }
	rejectChangeCmd  struct{ answerCmd }
)

func (c *approveChangeCmd) Run(a *app, s writer) error { return c.answerChange(a, s, intent.Approve) }
func (c *rejectChangeCmd) Run(a *app, s writer) error  { return c.answerChange(a, s, intent.Reject) }

func (c *answerCmd) answerChange(a *app, s writer, verdict intent.Verdict) error {
	change, err := s.Change(a.ctx, c.ID)
	if err != nil {
		return err
	}
	mayBeRepeated := change.InEffect && verdict == intent.Approve // The store knows whether it was proposed again.
	if change.Status != intent.ChangePending && !mayBeRepeated {
		return refusal.New(intent.CodeConflict, "change %s is already %s", change.ID, change.Status)
	}
	signed, err := c.sign(a, approval.ChangeNamespace, func(p *printer) error { return p.change(change, a.argumentsIn(s.site)) },
		func() ([]byte, error) { return approval.DraftStepUp(change, verdict, c.Reason, time.Now()) })
	if err != nil {
		return err
	}
	if change, err = s.AnswerChange(a.ctx, c.ID, verdict, signed); err != nil {
		return err
	}
	asJSON(a, wire.AsPolicyChange(change))
	a.line("Signed. %s %s is %s.", change.Name, change.Version, words.Standing(change))
	return nil
}

type policyVerifyCmd struct {
	Dir      string `arg:"" complete:"files" help:"A folder of policies, connectors and task specs, such as a Git checkout's; or one spec."`
	Complete bool   `help:"Also fail if a policy, a connector or a spec in effect has no file there."`
}

func (c *policyVerifyCmd) Run(a *app, s reader) error {
	files, mismatches, err := a.compare(s.site, c.Dir, c.Complete)
	if err != nil {
		return err
	}
	asJSON(a, struct {
		OK         bool     `json:"ok"`
		Mismatches []string `json:"mismatches"`
	}{mismatches == nil, mismatches})
	if mismatches == nil {
		a.line("ok: %s in %s, as approved in %s", words.Count(files, "file"), c.Dir, s.Store())
	}
	for _, mismatch := range mismatches {
		a.line("%s", mismatch)
	}
	return failedIf(mismatches != nil)
}

// compare says how a folder differs from what was approved. A file that does not load differs,
// and so, if the folder should be complete, does one that is missing.
func (a *app) compare(s site, dir string, complete bool) (files int, mismatches []string, _ error) {
	var approved []intent.Change
	for change, err := range s.Changes(a.ctx, intent.ChangeApproved, 0) {
		if err != nil {
			return 0, nil, err
		}
		approved = append(approved, change)
	}
	c, err := a.readCheckout(dir, approved)
	if err != nil {
		return 0, nil, err
	}
	for _, p := range slices.Concat(c.problems, c.faults) {
		mismatches = append(mismatches, p.String())
	}
	items := slices.Concat(c.items, c.specs)
	if complete {
		mismatches = append(mismatches, policyset.Missing(items, approved)...)
	}
	return len(items), append(mismatches, policyset.Mismatches(items, approved)...), nil
}

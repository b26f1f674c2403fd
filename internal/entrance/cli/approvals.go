package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/guard"
)

type approvalsCmd struct {
	List    approvalsListCmd `cmd:"" help:"List requests, oldest first."`
	Show    approvalsShowCmd `cmd:"" help:"Show a request with its whole call."`
	Approve approveCmd       `cmd:"" help:"Sign an approval. The agent's repeat of the call is then released, once."`
	Reject  rejectCmd        `cmd:"" help:"Sign a rejection. The agent's repeat of the call is then blocked."`
	Sign    signAheadCmd     `cmd:"" help:"Sign an approval ahead, for an agent to send in an action policy's artifact signal."`
}

type approvalsListCmd struct {
	Status string `enum:"pending,approved,rejected,spent,expired,all" default:"pending" help:"One of ${enum}."`
}

func (c *approvalsListCmd) Run(a *app, b reader) error {
	rows := [][]string{{"ID", "STATUS", "AGENT", "TOOL", "NEEDS", "EXPIRES"}}
	for r, err := range b.Approvals(a.ctx, intent.ApprovalStatus(strings.TrimPrefix(c.Status, "all")), 0) {
		if err != nil {
			return err
		}
		if a.JSON {
			printJSON(a.printer, r)
		} else {
			rows = append(rows, []string{r.ID, string(r.Status), r.Agent, r.Tool, guard.Approvers(r.Requires), r.Expires.Format(time.RFC3339)})
		}
	}
	if a.JSON {
		return nil
	}
	return a.columns(rows, "request", b.Store())
}

type approvalsShowCmd struct {
	ID string `arg:"" help:"The request's id."`
}

func (c *approvalsShowCmd) Run(a *app, b reader) error {
	r, err := b.Approval(a.ctx, c.ID)
	if err != nil {
		return err
	}
	if a.JSON {
		printJSON(a.printer, r)
		return nil
	}
	return a.request(r)
}

func (p *printer) request(r intent.Approval) error {
	p.line("Request  %s, %s, expires %s", r.ID, r.Status, r.Expires.Format(time.RFC3339))
	p.line("Needs    %s", guard.Approvers(r.Requires))
	for _, reason := range r.Reasons {
		p.line("Held     %s", reason)
	}
	if r.Risk.Score > 0 {
		factors := make([]string, len(r.Risk.Factors))
		for i, f := range r.Risk.Factors {
			factors[i] = f.Name
		}
		p.line("Risk     %d: %s", r.Risk.Score, strings.Join(factors, ", "))
	}
	for _, s := range r.Sources {
		p.line("Source   %s", words.Source(s))
	}
	for _, answer := range r.Answers {
		p.line("Answer   %s by %s  %s", answer.Verdict, answer.By, answer.Reason)
	}
	p.line("Call")
	return p.indented(r.Call)
}

// An answerCmd holds the flags that approve and reject share.
type answerCmd struct {
	ID     string `arg:"" help:"What to answer."`
	Reason string `help:"Why. It is signed and logged, and an agent is told why its call was rejected."`
	Signing
}

type (
	approveCmd struct {
		Flags      answerCmd `embed:""`
		Correction string    `placeholder:"FILE" help:"For an escalated run: the JSON to give in place of the model's answer. On a store it needs --spec."`
		Specs
	}
	rejectCmd struct {
		Flags answerCmd `embed:""`
	}
)

func (c *approveCmd) Run(a *app) error {
	config := core.Config{Access: core.Write}
	if c.Correction == "" {
		return c.Flags.answer(a, config, intent.Approve, jsonv.Value{})
	}
	in, err := open(c.Correction)
	if err != nil {
		return err
	}
	defer in.Close()
	correction, err := readValue(in, false, a.limits())
	if err != nil {
		return fmt.Errorf("%s: %w", nameOf(c.Correction), err)
	}
	if _, err := c.load(a, &config); err != nil {
		return err
	}
	return c.Flags.answer(a, config, intent.Approve, correction)
}

func (c *rejectCmd) Run(a *app) error {
	return c.Flags.answer(a, core.Config{Access: core.Write}, intent.Reject, jsonv.Value{})
}

func (c *answerCmd) answer(a *app, config core.Config, verdict intent.Verdict, correction jsonv.Value) error {
	b, err := a.open(config)
	if err != nil {
		return err
	}
	r, err := b.Approval(a.ctx, c.ID)
	if err != nil {
		return err
	}
	if r.Status != intent.Pending && r.Status != intent.Approved {
		return &intent.Error{Code: intent.CodeConflict, Message: "request " + r.ID + " is already " + string(r.Status)}
	}
	// The digest is made from the very bytes that are shown.
	show := func(p *printer) error {
		if err := p.request(r); err != nil || correction.Kind == jsonv.Missing {
			return err
		}
		p.line("Correction")
		return p.indented(correction.Literal())
	}
	signed, err := c.sign(a, approval.Namespace, show, func() ([]byte, error) { return approval.Draft(r, verdict, c.Reason, correction) })
	signed.Correction = correction.Literal()
	if err != nil {
		return err
	}
	if r, err = b.Answer(a.ctx, c.ID, verdict, signed); err != nil {
		return err
	}
	switch {
	case a.JSON:
		printJSON(a.printer, r)
	case r.Run != "":
		a.line("Signed. `bridle result %s` gives the run.", r.Run)
	case r.Status == intent.Pending:
		a.line("Signed. Request %s is still pending, since it needs %s.", r.ID, guard.Approvers(r.Requires))
	default:
		a.line("Signed. Request %s is %s.", r.ID, r.Status)
	}
	return nil
}

package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/personal"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/rules/guard"
)

type approvalsCmd struct {
	List    approvalsListCmd `cmd:"" help:"List requests, oldest first."`
	Show    approvalsShowCmd `cmd:"" help:"Show a request with its whole call."`
	Approve approveCmd       `cmd:"" help:"Sign an approval. The agent's repeat of the call is then released, once."`
	Reject  rejectCmd        `cmd:"" help:"Sign a rejection of one request or many. The agent's repeat of the call is then blocked."`
	Sign    signAheadCmd     `cmd:"" help:"Sign an approval ahead, for an agent to send in an action policy's artifact signal."`
}

type approvalsListCmd struct {
	Status string `enum:"pending,approved,rejected,spent,expired,all" default:"pending" help:"One of ${enum}."`
}

func (c *approvalsListCmd) Run(a *app, s reader) error {
	a.row("ID", "STATUS", "AGENT", "TOOL", "NEEDS", "EXPIRES", "PROJECT", "CALL")
	for r, err := range s.Approvals(a.ctx, intent.ApprovalStatus(strings.TrimPrefix(c.Status, "all")), 0) {
		if err != nil {
			return err
		}
		whole, _ := s.Approval(a.ctx, r.ID) // Its call may have been pruned.
		held := jsonv.Own(whole.Call)
		r.Outlook = cmp.Or(whole.Outlook, r.Outlook)
		status := string(r.Status)
		if r.Outlook.Kind != "" {
			status += " (" + r.Outlook.Kind + ")"
		}
		listed := struct {
			intent.Approval
			Subject string `json:"subject,omitzero"`
			Project string `json:"project,omitzero"`
		}{r, words.Subject(held), words.Project(held)}
		asJSON(a, listed)
		a.row(r.ID, status, r.Agent, r.Tool, guard.Approvers(r.Requires), r.Expires.Format(time.RFC3339),
			cmp.Or(listed.Project, "-"), listed.Subject)
	}
	return a.endTable("request", s.Store())
}

type approvalsShowCmd struct {
	ID string `arg:"" help:"The request's id."`
}

func (c *approvalsShowCmd) Run(a *app, s reader) error {
	r, err := s.Approval(a.ctx, c.ID)
	if err != nil {
		return err
	}
	shown := a.explained(s.site, r)
	asJSON(a, shown)
	return a.request(shown)
}

// An explainedRequest has the explanation of the decision that held its call, if there is one to be had.
type explainedRequest struct {
	intent.Approval
	Explanation []string `json:"explanation,omitempty"`
}

// explained never fails, so that a request can be answered without. An agent's key is refused one, and an older server has none.
func (a *app) explained(s site, r intent.Approval) explainedRequest {
	if r.Run != "" {
		return explainedRequest{Approval: r}
	}
	e, err := s.Explain(a.ctx, r.Record)
	if err != nil && !slices.Contains(refusals, refusal.Code(err)) {
		a.notef("There is no explanation: %s", err)
	}
	return explainedRequest{r, e.Lines}
}

func (p *printer) request(r explainedRequest) error {
	held, err := jsonv.Parse(r.Call, math.MaxUint16)
	if err != nil {
		return fmt.Errorf("the call of request %s: %w", r.ID, err)
	}
	p.line("Request  %s, %s, expires %s", r.ID, r.Status, r.Expires.Format(time.RFC3339))
	if r.Outlook.Kind != "" {
		p.line("Now      %s", r.Outlook.Message)
	}
	p.line("Needs    %s", guard.Approvers(r.Requires))
	for _, label := range []string{"User", "Context"} {
		if value := held.Get(strings.ToLower(label)); value.Kind != jsonv.Missing {
			p.line("%-8s %s", label, textio.Clip(string(value.Literal()), 200))
		}
	}
	for _, reason := range r.Reasons {
		p.line("Held     %s", reason)
	}
	for _, line := range words.Details(r.Explanation, r.Reasons) {
		p.line("Why      %s", line)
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
	if r.Run == "" {
		for _, note := range words.Coverage(held) {
			p.line("Note     %s", note)
		}
	}
	for _, answer := range r.Answers {
		p.line("Answer   %s by %s  %s", answer.Verdict, answer.By, answer.Reason)
		if answer.Note != "" {
			p.line("         with the note  %s", answer.Note)
		}
	}
	p.line("Call")
	return p.indented(r.Call)
}

// An answerCmd holds the flags that approve and reject share.
type answerCmd struct {
	ID     string `arg:"" help:"What to answer."`
	Reason string `help:"Why. It is signed and kept for good, so leave out personal data."`
	Signing
}

// Noting holds the flag of a command that answers a request.
type Noting struct {
	Note string `help:"A note for people alone. No agent is shown it, and it is erased with the call."`
}

type approveCmd struct {
	answerCmd
	Noting
	Correction string `placeholder:"FILE" help:"For an escalated run: the JSON to give in place of the model's answer. On a store with no approved spec it needs --spec."`
	Specs
}

func (c *approveCmd) Run(a *app) error {
	config := core.Config{Access: core.Write}
	if c.Correction == "" {
		return c.answer(a, config, intent.Approve, jsonv.Value{}, c.Note)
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
	return c.answer(a, config, intent.Approve, correction, c.Note)
}

// openRequest returns a request that can still be answered.
func (a *app) openRequest(s site, id string) (intent.Approval, error) {
	r, err := s.Approval(a.ctx, id)
	if err == nil && r.Status != intent.Pending && r.Status != intent.Approved {
		return r, refusal.New(intent.CodeConflict, "request %s is already %s", r.ID, r.Status)
	}
	return r, err
}

func (c *answerCmd) answer(a *app, config core.Config, verdict intent.Verdict, correction jsonv.Value, note string) error {
	if err := cmp.Or(approval.CheckReason(c.Reason), approval.CheckNote(note)); err != nil {
		return err
	}
	s, err := a.open(config)
	if err != nil {
		return err
	}
	r, err := a.openRequest(s, c.ID)
	if err != nil {
		return err
	}
	shown := a.explained(s, r)
	// The digest is made from the very bytes that are shown.
	show := func(p *printer) error {
		if err := p.request(shown); err != nil || correction.Kind == jsonv.Missing {
			return err
		}
		p.line("Correction")
		return p.indented(correction.Literal())
	}
	signed, err := c.sign(a, approval.Namespace, show, func() ([]byte, error) { return approval.Draft(r, verdict, c.Reason, correction) })
	signed.Correction, signed.Note = correction.Literal(), note
	if err != nil {
		return err
	}
	if r, err = s.Answer(a.ctx, c.ID, verdict, signed); err != nil {
		return err
	}
	a.answered(r)
	return nil
}

func (a *app) answered(r intent.Approval) {
	asJSON(a, r)
	switch {
	case r.Run != "":
		a.line("Signed. `bridle result %s` gives the run.", r.Run)
	case r.Status == intent.Pending:
		a.line("Signed. Request %s is still pending, since it needs %s.", r.ID, guard.Approvers(r.Requires))
	default:
		a.line("Signed. Request %s is %s.", r.ID, r.Status)
	}
	if r.Outlook.Kind != "" {
		a.line("But %s.", r.Outlook.Message)
	}
}

type signAheadCmd struct {
	Action     string `required:"" help:"The tool or the connector."`
	Agent      string `required:"" help:"The agent that may use it."`
	Resource   string `required:"" help:"What the approval signal's resourceId must be."`
	Value      string `placeholder:"N" help:"The most that it covers, if the approval signal has a value."`
	Target     string `help:"The target that the call must have."`
	Parameters string `placeholder:"JSON" help:"An object of other parameters that the call must have."`
	Expires    string `default:"24h" placeholder:"TIME" help:"How long it lasts, up to 30d (${default})."`
	Log        string `placeholder:"ID" help:"The log's id, to sign with no store or server at hand."`
	Signing
}

func (c *signAheadCmd) Run(a *app) error {
	m := intent.Mandate{Action: c.Action, Agent: c.Agent, Resource: c.Resource, Target: c.Target, Value: json.Number(c.Value)}
	m.Expires = time.Now().Add(textio.Duration(c.Expires))
	if textio.Duration(c.Expires) <= 0 {
		return errors.New("--expires must be a length of time, such as 30m, 4h or 7d")
	}
	if c.Parameters != "" {
		m.Parameters = json.RawMessage(c.Parameters)
	}
	if c.Log == "" {
		s, err := a.reader()
		if err != nil {
			return err
		}
		snapshot, err := s.Snapshot(a.ctx)
		if err != nil {
			return err
		}
		c.Log = snapshot.Log
	}
	statement, err := approval.DraftMandate(m, c.Log, time.Now())
	if err != nil {
		return fmt.Errorf("this approval cannot be signed: %w", err)
	}
	a.JSON = true // The output is the approval alone, for the agent to send.
	signed, err := c.sign(a, approval.MandateNamespace, func(p *printer) error { return p.indented(statement) },
		func() ([]byte, error) { return statement, nil })
	if err == nil {
		asJSON(a, signed)
	}
	return err
}

// Signing holds the flags of a command that a person signs with.
type Signing struct {
	SSHKey string `name:"ssh-key" env:"BRIDLE_SSH_KEY" placeholder:"FILE" help:"Your private key, or the .pub file of one in ssh-agent. Default: your set-up's."`
	Confirming
}

func (s Signing) key(a *app) (sshsig.Key, error) {
	if home, err := a.home(); err == nil && s.SSHKey == "" {
		s.SSHKey = personal.SSHKey(home)
	}
	if s.SSHKey == "" {
		return sshsig.Key{}, errors.New("no key is named to sign with; give --ssh-key FILE")
	}
	return sshsig.Key{Path: s.SSHKey, Passphrase: passphrase}, nil
}

// sign shows what is to be signed and asks, if there is a person to ask. The statement is drafted
// after that, so that the time spent reading does not count towards its expiry.
func (s Signing) sign(a *app, namespace string, show func(*printer) error, draft func() ([]byte, error)) (intent.Signed, error) {
	key, err := s.key(a)
	if err != nil {
		return intent.Signed{}, err
	}
	ask := isTerminal(os.Stdin) && !s.Yes
	p := a.forPerson(ask)
	if err := errors.Join(show(p), p.flush()); err != nil {
		return intent.Signed{}, err
	}
	if ask && !agrees("Sign it?") {
		a.notef("Nothing was signed.")
		return intent.Signed{}, exitFailed
	}
	statement, err := draft()
	if err != nil {
		return intent.Signed{}, err
	}
	p.line("Statement, in the namespace %s", namespace)
	p.line("%s", string(statement))
	if err := p.flush(); err != nil {
		return intent.Signed{}, err
	}
	signature, err := key.Sign(namespace, statement)
	return intent.Signed{Statement: string(statement), Signature: signature}, err
}

func passphrase() ([]byte, error) {
	if text, ok := os.LookupEnv("BRIDLE_SSH_PASSPHRASE"); ok {
		return []byte(text), nil
	}
	if !isTerminal(os.Stdin) {
		return nil, errors.New("there is no terminal to ask on; add the key with ssh-add, or set BRIDLE_SSH_PASSPHRASE")
	}
	fmt.Fprint(os.Stderr, "Passphrase: ")
	defer fmt.Fprintln(os.Stderr)
	return term.ReadPassword(int(os.Stdin.Fd()))
}

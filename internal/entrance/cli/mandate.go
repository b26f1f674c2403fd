package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/proof/approval"
)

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
	m := intent.Mandate{Action: c.Action, Agent: c.Agent, Resource: c.Resource, Target: c.Target, Value: json.Number(c.Value), Expires: time.Now().Add(textio.Duration(c.Expires))}
	if textio.Duration(c.Expires) <= 0 {
		return errors.New("--expires must be a length of time, such as 30m, 4h or 7d")
	}
	if c.Parameters != "" {
		m.Parameters = json.RawMessage(c.Parameters)
	}
	if c.Log == "" {
		b, err := a.reader()
		if err != nil {
			return err
		}
		s, err := b.Snapshot(a.ctx)
		if err != nil {
			return err
		}
		c.Log = s.Log
	}
	statement, err := approval.DraftMandate(m, c.Log, time.Now())
	if err != nil {
		return fmt.Errorf("this approval cannot be signed: %w", err)
	}
	a.JSON = true // The output is the approval alone, for the agent to send.
	signed, err := c.sign(a, approval.MandateNamespace, func(p *printer) error { return p.indented(statement) },
		func() ([]byte, error) { return statement, nil })
	if err == nil {
		printJSON(a.printer, signed)
	}
	return err
}

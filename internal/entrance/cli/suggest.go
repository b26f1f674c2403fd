package cli

import (
	"fmt"
	"strings"

	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/evidence/draft"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/rules/guard"
)

type suggestCmd struct{ Past }

func (c *suggestCmd) Run(a *app) error {
	// Which arguments the draft will declare is not known yet, so all that it might are taken to be.
	anyFiles, err := guard.Load(guard.Source{Text: strings.NewReader(`tools: {"*": {shell: [command, cmd]}}`)})
	if err != nil {
		return err
	}
	return c.read(a, false, func(source history.Source, name string, _ *site) error {
		d, err := draft.Read(fromHere(source, draft.NamesFiles, anyFiles), c.Agent)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		text := d.String()
		if _, err := guard.Load(guard.Source{Name: "the draft", Text: strings.NewReader(text), Limits: a.limits()}); err != nil {
			return err
		}
		if a.JSON {
			printJSON(a.printer, struct {
				Policy  string `json:"policy"`
				Calls   int64  `json:"calls"`
				Refused int64  `json:"refused"`
				Unread  int64  `json:"unread"`
			}{text, d.Calls, d.Refused, d.Unread})
		} else {
			a.text(text)
			a.notef("Drawn from %s in %s.", words.Count(d.Calls, "call"), name)
		}
		if d.Unread > 0 {
			a.notef("warning: %s could not be read, such as %s", words.Count(d.Unread, "call"), d.Fault)
		}
		return nil
	})
}

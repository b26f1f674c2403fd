package cli

import (
	"fmt"
	"time"

	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/webhook"
)

type webhooksCmd struct {
	Paused webhooksPausedCmd `cmd:"" help:"List the webhooks that answered 410 Gone, or asked for a wait."`
	Resume webhooksResumeCmd `cmd:"" help:"Send to a paused webhook again, starting with what it has missed."`
}

type webhooksPausedCmd struct{}

func (*webhooksPausedCmd) Run(a *app) error {
	store, err := a.openStore(core.Config{Access: core.Read})
	if err != nil {
		return err
	}
	outbox, err := store.Outbox(a.ctx)
	if err != nil {
		return err
	}
	pauses, err := webhook.Pauses(a.ctx, outbox)
	if err != nil {
		return err
	}
	a.row("ID", "HOST", "WAITING", "STATE")
	for _, p := range pauses {
		asJSON(a, p)
		state := "it asked for a wait until " + p.Until.Format(time.RFC3339)
		if p.Gone {
			state = "disabled, since it answered 410 Gone"
		}
		a.row(p.ID, p.Host, fmt.Sprint(p.Waiting), state)
	}
	return a.endTable("paused webhook", store.Store())
}

type webhooksResumeCmd struct {
	ID string `arg:"" help:"The webhook's id."`
}

func (c *webhooksResumeCmd) Run(a *app) error {
	store, err := a.openStore(core.Config{Access: core.Write})
	if err != nil {
		return err
	}
	outbox, err := store.Outbox(a.ctx)
	if err != nil {
		return err
	}
	if err := webhook.Resume(a.ctx, outbox, c.ID); err != nil {
		return err
	}
	asJSON(a, map[string]string{"resumed": c.ID, "store": store.Store()})
	a.line("Resumed webhook %s in %s", c.ID, store.Store())
	return nil
}

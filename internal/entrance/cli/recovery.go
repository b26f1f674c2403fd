package cli

import (
	"time"

	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/words"
)

type intactCmd struct {
	Reason string `help:"What happened, and how you know that nothing was lost. The log keeps it for good."`
}

func (c *intactCmd) Run(a *app) error {
	store, err := a.openStore(core.Config{Access: core.Write})
	if err != nil {
		return err
	}
	doubted, err := store.Intact(a.ctx, c.Reason)
	if err != nil {
		return err
	}
	asJSON(a, map[string]bool{"declared": doubted})
	if doubted {
		a.line("What was signed before %s moved counts again", store.Store())
	} else {
		a.line("No failover or restore of %s has been noticed, so nothing was changed", store.Store())
	}
	return nil
}

type clockCmd struct {
	Reason string `help:"What was wrong with the clock. The log keeps it for good."`
}

func (c *clockCmd) Run(a *app) error {
	store, err := a.openStore(core.Config{Access: core.Write})
	if err != nil {
		return err
	}
	moved, voided, err := store.SetClock(a.ctx, c.Reason)
	if err != nil {
		return err
	}
	moved = moved.Round(time.Second)
	asJSON(a, map[string]int64{"movedSeconds": int64(moved.Seconds()), "voided": voided})
	if moved < 0 {
		a.line("Set the log's time back by %v, and voided %s in %s", -moved, words.Count(voided, "open request"), store.Store())
	} else {
		a.line("Moved the log's time forward by %v in %s", moved, store.Store())
	}
	return nil
}

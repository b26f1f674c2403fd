package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/bridle/bridle/internal/engine"
	"github.com/bridle/bridle/internal/ledger"
	"github.com/bridle/bridle/internal/textio"
)

type auditCmd struct {
	Verify     verifyCmd     `cmd:"" help:"Check the store, or an export with the log's public key."`
	List       listCmd       `cmd:"" help:"List records."`
	Show       showCmd       `cmd:"" help:"Show one record with its call."`
	Export     exportCmd     `cmd:"" help:"Write every record, then the checkpoint, as JSON Lines."`
	Key        keyCmd        `cmd:"" help:"Print the log's public key."`
	Checkpoint checkpointCmd `cmd:"" help:"Print the latest signed checkpoint, to keep elsewhere."`
	Prune      pruneCmd      `cmd:"" help:"Erase old calls. Their records stay, and the log still verifies."`
}

// A moment is a time given as a flag.
type moment struct{ time.Time }

// UnmarshalText reads a date, a time or an age. With no zone it is UTC, as the log is.
func (m *moment) UnmarshalText(text []byte) (err error) {
	if age := textio.Duration(string(text)); age >= 0 {
		m.Time = time.Now().Add(-age)
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02T15:04:05"} {
		if m.Time, err = time.Parse(layout, string(text)); err == nil {
			return nil
		}
	}
	return errors.New("write a time as 2026-03-31 or 2026-03-31T09:00:00Z, or an age as 90m, 12h or 30d")
}

type exportCmd struct{}

func (*exportCmd) Run(a *app) error {
	return a.reading(func(e *engine.Engine) error { return e.Export(a.ctx, a.out) })
}

type keyCmd struct{}

func (*keyCmd) Run(a *app) error {
	return a.reading(func(e *engine.Engine) error {
		named, err := e.NamedKey(a.ctx)
		if err != nil {
			return err
		}
		switch trusted, err := e.PublicKey(a.ctx); {
		case err != nil:
			return err
		case trusted != "" && trusted != named:
			return fmt.Errorf("store %s: its log names another key than its key file gives; run `bridle audit verify`", e.Store())
		case a.JSON:
			printJSON(a.printer, map[string]string{"key": named})
		default:
			a.line("%s", named)
		}
		return nil
	})
}

type checkpointCmd struct{}

func (*checkpointCmd) Run(a *app) error {
	return a.reading(func(e *engine.Engine) error {
		s, err := e.Snapshot(a.ctx)
		if err != nil {
			return err
		}
		if a.JSON {
			return ledger.WriteCheckpoint(a.out, s.Checkpoint)
		}
		a.text(s.Checkpoint)
		return nil
	})
}

type pruneCmd struct {
	Before moment `required:"" placeholder:"TIME" help:"Erase the calls older than this date, time or age, such as 30d."`
}

func (c *pruneCmd) Run(a *app) error {
	return a.writing(func(e *engine.Engine) error {
		erased, err := e.Prune(a.ctx, c.Before.Time)
		if err != nil {
			return err
		}
		if a.JSON {
			printJSON(a.printer, map[string]int64{"erased": erased})
		} else {
			a.line("Erased %s from %s", count(erased, "call"), e.Store())
		}
		return nil
	})
}

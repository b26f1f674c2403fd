package cli

import (
	"errors"
	"time"

	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/tree"
)

type auditCmd struct {
	Verify     verifyCmd     `cmd:"" help:"Check the store, or an export or a receipt with the log's public key."`
	List       listCmd       `cmd:"" help:"List records."`
	Show       showCmd       `cmd:"" help:"Show one record with its call."`
	Receipt    receiptCmd    `cmd:"" help:"Write the evidence for one decision, which verifies with the public key alone."`
	Export     exportCmd     `cmd:"" help:"Write every record, then the checkpoint, as JSON Lines."`
	Key        keyCmd        `cmd:"" help:"Print the log's public key."`
	Checkpoint checkpointCmd `cmd:"" help:"Print the latest signed checkpoint, to keep elsewhere."`
	Prune      pruneCmd      `cmd:"" help:"Erase old calls. Their records stay, and the log still verifies."`
	Restored   restoredCmd   `cmd:"" help:"Void every open approval. Run it after restoring a backup."`
	Rotate     rotateCmd     `cmd:"" help:"Have the log signed by a new key."`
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

func (*exportCmd) Run(a *app, b reader) error { return b.Export(a.ctx, a.out) }

type keyCmd struct{}

func (*keyCmd) Run(a *app, b reader) error {
	named, err := b.PublicKey(a.ctx)
	switch {
	case err != nil:
		return err
	case a.JSON:
		printJSON(a.printer, map[string]string{"key": named})
	default:
		a.line("%s", named)
	}
	return nil
}

type checkpointCmd struct{}

func (*checkpointCmd) Run(a *app, b reader) error {
	s, err := b.Snapshot(a.ctx)
	if err != nil {
		return err
	}
	if a.JSON {
		return tree.WriteCheckpoint(a.out, s.Checkpoint)
	}
	a.text(s.Checkpoint)
	return nil
}

type pruneCmd struct {
	Before moment `required:"" placeholder:"TIME" help:"Erase the calls older than this date, time or age, such as 30d."`
}

func (c *pruneCmd) Run(a *app, b writer) error {
	erased, err := b.Prune(a.ctx, c.Before.Time)
	if err != nil {
		return err
	}
	if a.JSON {
		printJSON(a.printer, map[string]int64{"erased": erased})
	} else {
		a.line("Erased %s from %s", words.Count(erased, "call"), b.Store())
	}
	return nil
}

type restoredCmd struct {
	Reason string `help:"What was restored and why, for the log."`
}

func (c *restoredCmd) Run(a *app, b writer) error {
	voided, err := b.Restored(a.ctx, c.Reason)
	if err != nil {
		return err
	}
	if a.JSON {
		printJSON(a.printer, map[string]int64{"voided": voided})
	} else {
		a.line("Voided %s in %s", words.Count(voided, "open request"), b.Store())
	}
	return nil
}

type rotateCmd struct{}

func (*rotateCmd) Run(a *app) error {
	e, err := a.openStore(core.Config{Access: core.Write})
	if err != nil {
		return err
	}
	key, err := e.Rotate(a.ctx)
	if err != nil {
		return err
	}
	if a.JSON {
		printJSON(a.printer, wire.Key{Key: key})
		return nil
	}
	a.notef("The log in %s is now signed with the key file's last line. Every process needs that line, and no other. Its public key is:", e.Store())
	a.line("%s", key)
	return nil
}

package cli

import (
	"bufio"
	"bytes"
	"io"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/entrance/words"
)

type receiptCmd struct {
	Seq int64 `arg:"" help:"The decision's place in the log."`
}

func (c *receiptCmd) Run(a *app, b writer) error {
	file, err := b.Receipt(a.ctx, c.Seq)
	if err == nil {
		a.rawJSON(file)
	}
	return err
}

// isReceipt goes by a key that comes early in a receipt, even with its keys sorted, and in no record.
func isReceipt(in *bufio.Reader) bool {
	start, _ := in.Peek(1024)
	return bytes.Contains(start, []byte(`"entries"`)) && !bytes.Contains(start, []byte(`"genesis"`))
}

func verifyReceipt(a *app, name string, in io.Reader, key string) error {
	receipt, err := audit.VerifyReceipt(in, key)
	report := audit.Report{OK: err == nil, Records: int64(len(receipt.Records))}
	if err != nil {
		report.BrokenAt, report.Reason = new(int64), "the receipt proves nothing: "+err.Error()
	}
	if err != nil || a.JSON {
		return printReport(a, name, report)
	}
	a.line("ok: %s is a receipt for record %d", name, receipt.Decision)
	for _, r := range receipt.Records {
		a.line("%6d  %s  %s  %s", r.Seq, r.Time.Format(time.RFC3339), a.action(what(r), 13), words.Record(r))
	}
	if receipt.Call == nil {
		return nil
	}
	return a.indented(receipt.Call)
}

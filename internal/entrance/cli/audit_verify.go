package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/words"
)

type verifyCmd struct {
	File  string `arg:"" optional:"" complete:"files" help:"An export or a receipt, or - for standard input. Default: the store."`
	Key   string `placeholder:"KEY" complete:"files" help:"The log's public key, or a file that holds it."`
	Since string `placeholder:"CHECKPOINT" complete:"files" help:"An earlier checkpoint, or a file that holds it. The log must extend it."`
}

func (c *verifyCmd) Run(a *app) error {
	key, err := valueOrFile("--key", c.Key, strings.Count(c.Key, "+") >= 2)
	if err != nil {
		return err
	}
	since, err := valueOrFile("--since", c.Since, strings.ContainsAny(c.Since, "\n{"))
	if err != nil {
		return err
	}
	trust := audit.Trust{Key: string(key), Since: since}
	if c.File == "" && !c.exportIsPiped(a) {
		return verifyStore(a, trust)
	}
	if c.Key == "" {
		return errors.New("an export is verified with the log's public key; give --key what `bridle audit key` prints")
	}
	in, err := open(c.File)
	if err != nil {
		return err
	}
	defer in.Close()
	text := bufio.NewReader(textio.Decode(in))
	if isReceipt(text) {
		if c.Since != "" {
			return errors.New("--since needs the whole log; a receipt proves its own records alone")
		}
		return verifyReceipt(a, nameOf(c.File), text, trust.Key)
	}
	report, err := audit.Verify(text, trust)
	if err != nil {
		return err
	}
	if c.File == "" && report.Records == 0 && !report.OK {
		a.notef("standard input was read as an export; to verify a store against --key, name it with --data")
	}
	return printReport(a, nameOf(c.File), report)
}

// exportIsPiped reports whether standard input is meant as an export, so that the store's result is not
// mistaken for the export's. A pipe alone is not enough, since a command in a script inherits the script's.
func (c *verifyCmd) exportIsPiped(a *app) bool {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&os.ModeCharDevice != 0 || a.storeFlagged() {
		return false
	}
	return c.Key != "" || info.Mode().IsRegular() && info.Size() > 0
}

func valueOrFile(flag, arg string, isValue bool) ([]byte, error) {
	if arg == "" {
		return nil, nil
	}
	if isValue {
		return []byte(arg), nil
	}
	text, err := textio.ReadFile(arg, 64<<10)
	if err != nil {
		return nil, fmt.Errorf("%s is neither a value that Bridle printed nor a file that can be read: %w", flag, errors.Unwrap(err))
	}
	// An empty file must not pass for a flag that was not given.
	return append(text, '\n'), nil
}

func verifyStore(a *app, trust audit.Trust) error {
	s, err := a.reader()
	if err != nil {
		return err
	}
	if trust.Key == "" {
		if trust.Key, err = s.TrustedKey(a.ctx); err != nil {
			return err
		}
	}
	working := newProgress("verified %d records")
	report, err := s.Verify(a.ctx, trust, working.show)
	working.clear()
	if err != nil {
		return err
	}
	if trust.Key == "" && report.OK {
		a.notef("warning: with no key file and no --key, the log was checked against the key that it names itself")
	}
	return printReport(a, s.Store(), report)
}

func printReport(a *app, name string, report audit.Report) error {
	asJSON(a, report)
	if report.OK {
		a.line("ok: %s in %s", words.Count(report.Records, "record"), name)
	} else {
		a.line("BROKEN at record %d in %s: %s", *report.BrokenAt, name, report.Reason)
	}
	return failedIf(!report.OK)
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
		a.line("%6d  %s  %s  %s", r.Seq, r.Time.Format(time.RFC3339), a.action(actionOrType(r), 13), words.Record(r))
	}
	if receipt.Call == nil {
		return nil
	}
	return a.indented(receipt.Call)
}

package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/rules/call"
)

type scanCmd struct {
	Redact   bool     `help:"Print the text with its secrets and personal data masked."`
	Lines    bool     `help:"Read JSON Lines of {\"text\": ...}, and answer each."`
	ExitCode bool     `help:"Exit 1 if anything is found."`
	Paths    []string `arg:"" optional:"" sep:"none" name:"path" complete:"files" help:"Files and folders. Default: standard input."`

	scanned, skipped, unread, found, failed int
}

const maxScanned = 64 << 20

var errBinary = errors.New("it holds NUL bytes, so it is binary, or UTF-16 with no byte order mark; save it as UTF-8")

type scanResult struct {
	File     string         `json:"file,omitzero"`
	Findings []placeFinding `json:"findings"`
	Text     *string        `json:"text,omitzero"`
	Error    string         `json:"error,omitzero"`
}

type placeFinding struct {
	detect.Finding `json:",inline"`
	Line           int `json:"line,omitzero"`
	Column         int `json:"column,omitzero"`
}

func (c *scanCmd) Run(a *app) error {
	working := newProgress("scanned %d files")
	for f := range files(c.Paths) {
		if c.Redact && !a.JSON && (f.found || len(c.Paths) > 1) {
			return errors.New("--redact prints one text; name one file, or add --json")
		}
		err := c.scan(a, f, working)
		if f.found && errors.Is(err, errBinary) {
			c.skipped++
		} else if err != nil {
			working.clear()
			c.fail(a, nameOf(f.path), err)
			c.unread++
		}
		c.scanned++
		if a.flush() != nil {
			return a.flush()
		}
		working.show(int64(c.scanned))
	}
	working.clear()
	if !c.Redact {
		a.line("%s in %s", words.Count(c.found, "finding"), words.Count(c.scanned-c.skipped-c.unread, "file"))
	}
	if c.skipped > 0 {
		a.notef("%s skipped", words.Count(c.skipped, "binary file"))
	}
	if c.failed > 0 {
		return exitUnusable
	}
	return failedIf(c.ExitCode && c.found > 0)
}

func (c *scanCmd) fail(a *app, name string, err error) {
	c.failed++
	asJSON(a, scanResult{File: name, Error: err.Error()})
	a.aside("%s: %s", name, err)
}

func (c *scanCmd) scan(a *app, f file, working *progress) error {
	if f.err != nil {
		return f.err
	}
	in, err := open(f.path)
	if err != nil {
		return err
	}
	defer in.Close()
	if c.Lines {
		return c.scanLines(a, nameOf(f.path), in)
	}
	// Its start tells a binary file, which may be far past the limit.
	decoded := bufio.NewReaderSize(textio.Decode(in), 8<<10)
	if start, _ := decoded.Peek(decoded.Size()); bytes.IndexByte(start, 0) >= 0 {
		return errBinary
	}
	raw, err := textio.ReadAll(decoded, cmp.Or(int(a.MaxBytes), maxScanned))
	if _, tooLong := errors.AsType[textio.TooLongError](err); tooLong {
		return fmt.Errorf("%w; split it, or raise --max-bytes", err)
	} else if err != nil {
		return err
	}
	text := string(raw)
	if limit := max(int(a.MaxBytes), maxScanned) / 128; tooManyFindings(text, limit) {
		return fmt.Errorf("it has more findings than the limit of %d; split it, or raise --max-bytes", limit)
	}
	result := c.inspect(text)
	locate(text, result.Findings)
	if !isStdin(f.path) {
		result.File = nameOf(f.path)
	}
	if len(result.Findings) > 0 || !f.found {
		working.clear()
		c.print(a, nameOf(f.path), result)
	}
	return nil
}

// tooManyFindings counts those of a long text a piece at a time, since all at once they could
// take gigabytes. One that lies across two pieces may be miscounted.
func tooManyFindings(text string, limit int) bool {
	const piece = 1 << 20
	for at := 0; len(text) > 2*piece && at < len(text) && limit >= 0; at += piece {
		limit -= len(detect.Inspect(text[at:min(at+piece, len(text))]))
	}
	return limit < 0
}

func (c *scanCmd) scanLines(a *app, name string, in io.Reader) error {
	for line, err := range textio.Lines(in, a.limits().Bytes) {
		if err != nil {
			return err
		}
		v, err := call.ParseLine(line, a.limits())
		if err == nil && v.Get("text").Kind != jsonv.String {
			err = errors.New(`there is no text; write {"text": "..."}`)
		}
		if err != nil {
			c.fail(a, name, fmt.Errorf("line %d: %w", line.Number, err))
		} else {
			result := c.inspect(v.Get("text").Text)
			for i := 0; i < len(result.Findings) && !a.JSON; i++ {
				result.Findings[i].Line = line.Number
			}
			c.print(a, name, result)
			if c.Redact {
				a.line("")
			}
		}
		if err := a.flush(); err != nil {
			return err
		}
	}
	return nil
}

func (c *scanCmd) inspect(text string) (result scanResult) {
	findings := detect.Inspect(text)
	for _, f := range findings {
		result.Findings = append(result.Findings, placeFinding{Finding: f})
	}
	c.found += len(findings)
	if c.Redact {
		result.Text = new(detect.Redact(text, findings))
	}
	return result
}

// locate gives findings, which are in order, their lines and columns.
func locate(text string, findings []placeFinding) {
	line, column, offset := 1, 1, 0
	for i := range findings {
		f := &findings[i]
		passed := text[offset:f.Start]
		if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
			line, column, passed = line+strings.Count(passed, "\n"), 1, passed[last+1:]
		}
		column, offset = column+utf8.RuneCountInString(passed), f.Start
		f.Line, f.Column = line, column
	}
}

func (c *scanCmd) print(a *app, name string, result scanResult) {
	switch {
	case a.JSON:
		asJSON(a, result)
	case c.Redact:
		a.text(*result.Text)
	default:
		for _, f := range result.Findings {
			place := fmt.Sprintf("%s:%d", name, f.Line)
			if f.Column > 0 {
				place += fmt.Sprintf(":%d", f.Column)
			}
			a.line("%s: %s %s", place, f.Category, f.Kind)
		}
	}
}

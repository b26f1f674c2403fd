package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/words"
)

// A printer writes a command's output. Whatever it is given stays text on a terminal.
type printer struct {
	out    *bufio.Writer
	colour bool
	err    error
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func newPrinter() *printer {
	return &printer{
		out:    bufio.NewWriterSize(os.Stdout, 64<<10),
		colour: isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
	}
}

// flush returns the earliest failure to print.
func (p *printer) flush() error {
	if err := p.out.Flush(); p.err == nil {
		p.err = err
	}
	return p.err
}

// A painted is text of our own, which may hold colours.
type painted string

func (p *printer) line(format string, args ...any) {
	fmt.Fprintln(p.out, strings.TrimRight(visibly(format, args), " "))
}

// text prints a user's whole text: as it is to a file or a pipe, and escaped on a terminal.
func (p *printer) text(text string) {
	if !isTerminal(os.Stdout) {
		fmt.Fprint(p.out, text)
		return
	}
	for line := range strings.Lines(text) {
		p.line("%s", strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
	}
}

// notef tells the person something that is not part of the output.
func (p *printer) notef(format string, args ...any) {
	_ = p.flush() // It is kept for the end.
	fmt.Fprintln(os.Stderr, visibly(format, args))
}

func visibly(format string, args []any) string {
	shown := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case painted, int, int64:
			shown[i] = arg
		default:
			shown[i] = textio.Visible(fmt.Sprint(arg))
		}
	}
	return fmt.Sprintf(format, shown...)
}

func printJSON[T any](p *printer, value T) {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil && p.err == nil {
		p.err = err
	}
	p.rawJSON(text)
}

func (p *printer) rawJSON(text []byte) {
	_, _ = p.out.Write(textio.VisibleJSON(text)) // A bufio.Writer keeps its error for Flush.
	_ = p.out.WriteByte('\n')
}

// columns prints a heading and rows, aligned, and notes how many there are and from where.
func (p *printer) columns(rows [][]string, noun, store string) error {
	w := tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	for i := 0; i < len(rows) && len(rows) > 1; i++ {
		for j, cell := range rows[i] {
			rows[i][j] = textio.Visible(cell)
		}
		fmt.Fprintln(w, strings.Join(rows[i], "\t"))
	}
	err := w.Flush()
	p.notef("%s in %s", words.Count(len(rows)-1, noun), store)
	return err
}

// indented prints JSON for a person, with every invisible character escaped.
func (p *printer) indented(text []byte) error {
	shown, err := textio.IndentJSON(text)
	if err == nil {
		fmt.Fprintln(p.out, shown)
	}
	return err
}

var colours = map[intent.Action]int{intent.Allow: 32, intent.Redact: 36, intent.Hold: 33, intent.Block: 31}

// action returns a word, padded to width, in the colour of the action that it names.
func (p *printer) action(a intent.Action, width int) painted {
	text := fmt.Sprintf("%-*s", width, textio.Visible(string(a)))
	if code, ok := colours[a]; ok && p.colour {
		text = fmt.Sprintf("\x1b[%dm%s\x1b[0m", code, text)
	}
	return painted(text)
}

// tally words a count of decisions by action.
func (p *printer) tally(counts map[intent.Action]int64) painted {
	var parts []string
	for _, a := range []intent.Action{intent.Allow, intent.Redact, intent.Hold, intent.Block} {
		parts = append(parts, fmt.Sprintf("%d %s", counts[a], p.action(a, 0)))
	}
	return painted(strings.Join(parts, ", "))
}

// A progress shows a count on a terminal, once a job has run for a second.
type progress struct {
	format string
	next   time.Time
	shown  bool
}

func newProgress(format string) *progress {
	if !isTerminal(os.Stderr) {
		return &progress{}
	}
	return &progress{format: format, next: time.Now().Add(time.Second)}
}

func (p *progress) show(done int64) {
	if p.format != "" && time.Now().After(p.next) {
		fmt.Fprintf(os.Stderr, "\r"+p.format, done)
		p.next, p.shown = time.Now().Add(200*time.Millisecond), true
	}
}

func (p *progress) clear() {
	if p.shown {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		p.shown = false
	}
}

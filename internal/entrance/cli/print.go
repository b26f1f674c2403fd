package cli

import (
	"bufio"
	"cmp"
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

// A printer writes a command's output, with anything that could control a terminal escaped.
// A command gives its result in both forms, to asJSON and to line, and --json chooses which is printed.
type printer struct {
	out    *bufio.Writer
	colour bool
	// jsonOnly silences line, row, indented and aside, which are for people.
	jsonOnly bool
	rows     [][]string
	err      error
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func newPrinter(jsonOnly bool) *printer {
	return &printer{
		out: bufio.NewWriterSize(os.Stdout, 64<<10), jsonOnly: jsonOnly,
		colour: isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
	}
}

// flush returns the earliest failure to print.
func (p *printer) flush() error {
	p.err = cmp.Or(p.err, p.out.Flush())
	return p.err
}

// A painted is Bridle's own text. It may hold colours, so it is not escaped.
type painted string

func (p *printer) line(format string, args ...any) {
	if !p.jsonOnly {
		p.always(format, args...)
	}
}

// always is line for output that has no JSON form.
func (p *printer) always(format string, args ...any) {
	fmt.Fprintln(p.out, strings.TrimRight(visibly(format, args), " "))
}

// text prints a user's whole text: as it is to a file or a pipe, and escaped on a terminal.
func (p *printer) text(text string) {
	if !isTerminal(os.Stdout) {
		fmt.Fprint(p.out, text)
		return
	}
	for line := range strings.Lines(text) {
		p.always("%s", strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
	}
}

// notef tells the person something that is not part of the output.
func (p *printer) notef(format string, args ...any) {
	_ = p.flush() // It is kept for the end.
	fmt.Fprintln(os.Stderr, visibly(format, args))
}

// aside is notef for a remark that the JSON form has no need of.
func (p *printer) aside(format string, args ...any) {
	if !p.jsonOnly {
		p.notef(format, args...)
	}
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

// asJSON prints a result under --json, and otherwise nothing.
func asJSON[T any](a *app, value T) {
	if a.JSON {
		text, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		a.err = cmp.Or(a.err, err)
		a.rawJSON(text)
	}
}

func (p *printer) rawJSON(text []byte) {
	_, _ = p.out.Write(textio.VisibleJSON(text)) // A bufio.Writer keeps its error for Flush.
	_ = p.out.WriteByte('\n')
}

// row adds to a table, which endTable prints. The first row is its heading.
func (p *printer) row(cells ...string) {
	if !p.jsonOnly {
		p.rows = append(p.rows, cells)
	}
}

// endTable prints the rows, aligned, and notes how many there are and from where.
func (p *printer) endTable(noun, store string) error {
	w := tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	for i := 0; i < len(p.rows) && len(p.rows) > 1; i++ {
		for j, cell := range p.rows[i] {
			p.rows[i][j] = textio.Visible(cell)
		}
		fmt.Fprintln(w, strings.Join(p.rows[i], "\t"))
	}
	err := w.Flush()
	p.aside("%s in %s", words.Count(len(p.rows)-1, noun), store)
	return err
}

// indented prints JSON for a person, with every invisible character escaped.
func (p *printer) indented(text []byte) error {
	if p.jsonOnly {
		return nil
	}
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

// tally returns a count of decisions by action.
func (p *printer) tally(counts map[intent.Action]int64) painted {
	var parts []string
	for _, a := range []intent.Action{intent.Allow, intent.Redact, intent.Hold, intent.Block} {
		parts = append(parts, fmt.Sprintf("%d %s", counts[a], p.action(a, 0)))
	}
	return painted(strings.Join(parts, ", "))
}

// A progress shows a count on a terminal, once a job has run for a second.
type progress struct {
	format          string
	next            time.Time
	terminal, shown bool
}

func newProgress(format string) *progress {
	return &progress{format: format, terminal: isTerminal(os.Stderr), next: time.Now().Add(time.Second)}
}

func (p *progress) show(done int64) {
	if p.terminal && time.Now().After(p.next) {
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

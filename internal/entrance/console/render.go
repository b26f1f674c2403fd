package console

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/rules/guard"
)

//go:embed templates
var sources embed.FS

// templates are parsed on first use, since most commands show no page.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"capital": capital, "marked": marked, "tone": tone, "join": strings.Join, "number": humanize.Comma,
		"needs": guard.Approvers, "source": words.Source, "grounds": words.Grounds, "summary": summary, "kind": kind,
		"standing": words.Standing, "evidence": words.Evidence, "count": words.Count[int64], "clip": textio.Clip,
		"clock": func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05") },
		"iso":   func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"plain": func(name string) string { return strings.ReplaceAll(name, "_", " ") },
	}).ParseFS(sources, "templates/*.html"))
})

// A frame is what surrounds a page.
type frame struct {
	Title, Tab string
	// The rest is filled in by render. Who is zero for someone who is not signed in.
	Who                     intent.Identity
	Admin, Demo, Ungoverned bool
	// Waiting and Proposed count the requests and the changes that Who can approve.
	Waiting, Proposed int
}

type view[T any] struct {
	frame
	Page T
}

// page renders one for a person who is signed in.
func page[T any](x *exchange, name string, f frame, content T) (err error) {
	if f.Waiting, f.Proposed, err = waiting(x); err != nil {
		return err
	}
	return render(x, http.StatusOK, name, f, content)
}

func render[T any](x *exchange, status int, name string, f frame, content T) error {
	if f.Demo, f.Ungoverned = x.Demo, !x.Core.Governed(); x.as != nil {
		f.Who, f.Admin = x.as.Who().Identity, x.isAdmin()
	}
	return fragment(x, status, name, view[T]{f, content})
}

// fragment escapes invisible characters last of all, so that no template can let one through.
func fragment[T any](x *exchange, status int, name string, content T) error {
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, name, content); err != nil {
		return err
	}
	x.send(status, "text/html; charset=utf-8", []byte(visibleLines(html.String())))
	return nil
}

func visibleLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = textio.Visible(line)
	}
	return strings.Join(lines, "\n")
}

// capital starts one of Bridle's own sentences.
func capital(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// tone gives the class that colours an action, a status or an outcome.
func tone(word string) string {
	switch word {
	case "allow", "approve", "approved", "released", "completed", "in effect", "no":
		return "allow"
	case "redact":
		return "redact"
	case "hold", "pending", "escalated", "escalate", "retry", "unknown", "yes":
		return "hold"
	case "block", "blocked", "reject", "rejected", "fail", "failed", "freeze", "mismatch":
		return "block"
	}
	return "plain"
}

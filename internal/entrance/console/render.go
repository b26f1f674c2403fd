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
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
)

//go:embed templates
var sources embed.FS

// templates are parsed on first use, since most commands show no page.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"capital": capital, "marked": marked, "tone": tone, "join": strings.Join, "number": humanize.Comma,
		"needs": guard.Approvers, "source": words.Source, "grounds": words.Grounds, "summary": summary, "kind": kind,
		"proposer": words.Proposer, "grouped": grouped, "preview": preview, "withoutAdvice": withoutAdvice, "sentence": sentenceOf,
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
	// ToPasskey is where a reader signs in with a passkey, and comes back from. It is empty for anyone else.
	ToPasskey string
	// Waiting and Proposed count the requests and the changes that Who can approve.
	Waiting, Proposed int
	// Fault is the log's failed check, or nil.
	Fault *browse.Fault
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
	f.Demo, f.Ungoverned = x.Demo, !x.Core.Governed()
	if x.as != nil {
		f.Who, f.Admin = x.as.Who().Identity, x.isAdmin()
		f.ToPasskey = x.toPasskey(x.here())
		f.Fault = failedCheck(x)
	}
	return fragment(x, status, name, view[T]{f, content})
}

// fragment escapes invisible characters last of all, so that no template can let one through.
func fragment[T any](x *exchange, status int, name string, content T) error {
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, name, content); err != nil {
		return err
	}
	x.send(status, "text/html; charset=utf-8", []byte(textio.VisibleLines(html.String())))
	return nil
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

// A node is JSON laid out for someone who does not read JSON. Nothing is ever left out of it.
type node struct {
	Key string
	// Sort is "object" or "list", which have Children, or else "string" or "literal", which have Text.
	Sort     string
	Text     string
	Children []node
	// Reads is an amount that came as a string, with its digits grouped. The string itself is shown as it is.
	Reads string
}

// Past these, a value is shown as JSON, which takes less room and less time.
const (
	maxNodes = 400
	maxDepth = 5
)

// gaps shows the white space in a key, by which it could otherwise pass for two.
var gaps = strings.NewReplacer(" ", "␣", "\n", "↵")

// layOut returns nil for the zero Value.
func layOut(v jsonv.Value) *node {
	if v.Kind == jsonv.Missing {
		return nil
	}
	room := maxNodes
	return new(build(v, "", 0, &room))
}

func build(v jsonv.Value, path string, depth int, room *int) node {
	items := v.Items()
	if len(items) == 0 || len(items) > *room || depth == maxDepth {
		return leaf(v, path)
	}
	*room -= len(items)
	n := node{Sort: "list", Children: make([]node, len(items))}
	for i, item := range items {
		if v.Kind == jsonv.Object {
			n.Children[i] = build(item, path+"."+v.Keys()[i], depth+1, room)
			n.Sort, n.Children[i].Key = "object", gaps.Replace(v.Keys()[i])
		} else {
			n.Children[i] = build(item, path, depth+1, room)
		}
	}
	return n
}

func leaf(v jsonv.Value, path string) node {
	if v.Kind != jsonv.String {
		n := node{Sort: "literal", Text: string(v.Literal())}
		if namesAmount(path) {
			n.Text = grouped(n.Text)
		}
		return n
	}
	n := node{Sort: "string", Text: v.Text}
	if amount := grouped(v.Text); amount != v.Text && namesAmount(path) {
		n.Reads = amount
	}
	return n
}

// maxMarks bounds the markup that one text can cause. Past it, escapes are not highlighted.
const maxMarks = 50

// marked highlights the escapes of invisible characters, so that they differ from text that is spelled like one.
func marked(text string) template.HTML {
	hidden := func(r rune) bool { return r != '\n' && textio.Invisible(r) }
	var html strings.Builder
	for range maxMarks {
		start := strings.IndexFunc(text, hidden)
		if start < 0 {
			break
		}
		rest := strings.TrimLeftFunc(text[start:], hidden)
		escapes := template.HTMLEscapeString(textio.Visible(text[start : len(text)-len(rest)]))
		html.WriteString(template.HTMLEscapeString(text[:start]) + `<mark title="Invisible characters">` + escapes + "</mark>")
		text = rest
	}
	return template.HTML(html.String() + template.HTMLEscapeString(textio.VisibleLines(text)))
}

// A callView shows a call as it is stored, with its secrets masked.
type callView struct {
	// Args, For, which is the user and the context, and Rest, which is every other field, may be nil.
	Args, For, Rest *node
	// Ignored lists the arguments that an approval does not pin.
	Ignored []string
	// Coverage says, for a call that was held, what an approval does.
	Coverage []string
}

func showCall(call jsonv.Value, held bool) callView {
	rest := call
	for _, shown := range []string{
		"agent", "tool", "args", "user", "context", decide.NoteIgnored, decide.NoteSameSession, decide.NoteOverBudget,
	} {
		rest = rest.With(shown, jsonv.Value{})
	}
	if len(rest.Items()) == 0 {
		rest = jsonv.Value{}
	}
	v := callView{Args: layOut(call.Get("args")), Rest: layOut(rest)}
	if whose := (jsonv.Value{}).With("user", call.Get("user")).With("context", call.Get("context")); len(whose.Items()) > 0 {
		v.For = layOut(whose)
	}
	if held {
		v.Coverage = words.Coverage(call)
	}
	for _, name := range call.Get("ignored").Items() {
		v.Ignored = append(v.Ignored, name.Text)
	}
	return v
}

// Package console is the web entrance for people. Like the server, it finds out who asks, and leaves
// what they may do to package core.
package console

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"strconv"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/entrance/look"
	"github.com/bridle/bridle/internal/entrance/sso"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/tasks/run"
)

//go:embed assets/*.css assets/*.js
var assets embed.FS

// Config says how to serve the console.
type Config struct {
	// Core should act for identity.Anonymous. Each page acts for the person who is signed in.
	Core *core.Core
	Log  *slog.Logger
	// Demo has pages say so, and load the script that a demo serves at /console/demo.js.
	Demo bool
	// SSO is nil for a console with no single sign-on.
	SSO *sso.Provider
	// Runner has the schemas that the forms for corrections are drawn from. It may be nil.
	Runner *run.Runner
}

type console struct {
	Config
	check *verification
}

// policy allows no inline script or style, and nothing from elsewhere.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// New returns the handler of /console/. Work that outlasts a request ends with ctx.
func New(ctx context.Context, config Config) http.Handler {
	c, mux := &console{config, &verification{ctx: ctx}}, http.NewServeMux()
	for pattern, serve := range c.routes() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			x := &exchange{Request: r, w: w, console: c}
			if err := serve(x); err != nil {
				x.fail(err)
			}
		})
	}
	own, _ := fs.Sub(assets, "assets") // The name is valid.
	for _, files := range []fs.FS{own, look.Files} {
		names, _ := fs.Glob(files, "*") // So is the pattern.
		for _, name := range names {
			mux.Handle("GET /console/assets/"+name, http.StripPrefix("/console/assets", http.FileServerFS(files)))
		}
	}
	sameOrigin := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cache-Control": "no-store",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		sameOrigin.ServeHTTP(w, r)
	})
}

type handler func(*exchange) error

// No GET changes anything, since those alone may come from another site. A sign-on ends in the browser that began it.
func (c *console) routes() map[string]handler {
	return map[string]handler{
		"GET /console/enrol":       enrolPage,
		"POST /console/invitation": takes(invitation),
		"POST /console/enrol":      takes(enrol),
		"POST /console/challenge":  takes(challenge),
		"POST /console/sign-in":    takes(signIn),
		"POST /console/sign-out":   signOut,
		"GET /console/sign-in":     signInPage,
		"GET /console/sign-on":     signOn,
		"GET " + sso.Callback:      signedOn,

		"GET /console/{$}":                      person(inbox),
		"GET /console/queue":                    person(counts),
		"GET /console/list":                     person(inboxList),
		"GET /console/review":                   person(review),
		"GET /console/requests/{id}":            person(requestPage),
		"GET /console/requests/{id}/card":       person(requestCard),
		"POST /console/requests/{id}/statement": needs(identity.Answer, takes(draftAnswer)),
		"POST /console/requests/{id}/answer":    needs(identity.Answer, takes(answer)),

		"GET /console/changes":                 person(changes),
		"GET /console/changes/{id}":            person(change),
		"POST /console/changes/{id}/statement": needs(identity.AnswerChange, takes(draftStepUp)),
		"POST /console/changes/{id}/answer":    needs(identity.AnswerChange, takes(answerChange)),

		"GET /console/activity":              person(activity),
		"GET /console/timeline":              person(timeline),
		"GET /console/records/{seq}":         person(atRecord(record)),
		"GET /console/records/{seq}/receipt": person(atRecord(receipt)),
		"GET /console/verification":          person(c.check.show),
		"POST /console/verification":         person(c.check.start),

		"GET /console/agents":           person(agents),
		"POST /console/agents/freeze":   person(setFreeze((*core.Core).Freeze)),
		"POST /console/agents/unfreeze": person(setFreeze((*core.Core).Unfreeze)),

		"/console/": person(func(*exchange) error { return refusal.New(intent.CodeNotFound, "there is no such page") }),
	}
}

// An exchange is one request and its response.
type exchange struct {
	*http.Request
	*console
	w http.ResponseWriter
	// as acts for the person who is signed in. It is nil before that is known.
	as *core.Core
}

func person(serve handler) handler {
	return func(x *exchange) error {
		who, err := x.principal()
		if err != nil {
			return err
		}
		x.as = x.Core.As(who)
		return serve(x)
	}
}

func (x *exchange) isAdmin() bool { return identity.IsAdmin(x.as.Who().Identity) }

// fail answers a script with a sentence, and a browser with a page.
func (x *exchange) fail(err error) {
	status, message := http.StatusServiceUnavailable, "The store cannot be used just now. The server's log says why."
	if refused, ok := errors.AsType[*intent.Error](err); ok {
		status, message = cmp.Or(wire.Statuses[refused.Code], http.StatusBadRequest), capital(refused.Message)+"."
	} else if x.Context().Err() == nil {
		x.Log.Error("console", "route", x.Pattern, "error", err.Error())
	}
	if errors.Is(err, browse.ErrTampered) {
		message = "The log fails its check: it was changed outside Bridle. Have the operator run `bridle audit verify`."
	}
	switch {
	case !strings.Contains(x.Header.Get("Accept"), "text/html"):
		http.Error(x.w, textio.Visible(message), status)
	case status == http.StatusUnauthorized:
		_ = signedOut(x) // There is no other page to fall back on.
	default:
		_ = render(x, status, "error", frame{Title: http.StatusText(status)}, message)
	}
}

// maxBody bounds a body, but for a correction.
const maxBody = 64 << 10

// takes makes a handler of a function from JSON to JSON.
func takes[In, Out any](serve func(*exchange, In) (Out, error)) handler {
	return func(x *exchange) error {
		limit := maxBody
		if x.as != nil {
			limit += x.Core.Limits().Bytes
		}
		body, err := io.ReadAll(http.MaxBytesReader(x.w, x.Body, int64(limit)))
		if _, long := errors.AsType[*http.MaxBytesError](err); long {
			return refusal.New(intent.CodeTooLarge, "that is longer than the limit of %d bytes", limit)
		}
		var in In
		if err != nil || jsonv.UnmarshalExactly(body, &in) != nil {
			return refusal.New(intent.CodeBadInput, "the request cannot be read; reload the page")
		}
		out, err := serve(x, in)
		if err != nil {
			return err
		}
		return reply(x, out)
	}
}

func reply[T any](x *exchange, value T) error {
	text, err := jsonv.Marshal(value)
	if err == nil {
		x.send(http.StatusOK, "application/json", text)
	}
	return err
}

func (x *exchange) send(status int, kind string, body []byte) {
	x.w.Header().Set("Content-Type", kind)
	x.w.WriteHeader(status)
	_, _ = x.w.Write(body) // The browser may have gone.
}

// param returns a query's parameter as visible text, which any database can compare.
func (x *exchange) param(name string) string {
	return textio.Visible(strings.TrimSpace(x.URL.Query().Get(name)))
}

// seq returns a parameter that is a place in the log, or 0.
func (x *exchange) seq(name string) int64 {
	n, _ := strconv.ParseUint(x.param(name), 10, 62)
	return int64(n)
}

// with returns the page's own address with one parameter changed, or dropped if it is empty.
func (x *exchange) with(name, value string) string {
	query := x.URL.Query()
	query.Del(name)
	if value != "" {
		query.Set(name, value)
	}
	return strings.TrimSuffix(x.URL.Path+"?"+query.Encode(), "?")
}

func (x *exchange) redirect(to string) error {
	http.Redirect(x.w, x.Request, to, http.StatusSeeOther)
	return nil
}

// Package console is the web entrance for people. Like the server, it finds out who asks, and leaves
// what they may do to package core.
package console

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/entrance/look"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/state/identity"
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

// No GET changes anything, since those alone may come from another site.
func (c *console) routes() map[string]handler {
	return map[string]handler{
		"GET /console/enrol":       enrolPage,
		"POST /console/invitation": takes(invitation),
		"POST /console/enrol":      takes(enrol),
		"POST /console/challenge":  takes(challenge),
		"POST /console/sign-in":    takes(signIn),
		"POST /console/sign-out":   person(signOut),

		"GET /console/{$}":                      person(inbox),
		"GET /console/queue":                    person(queue),
		"GET /console/requests/{id}":            person(requestPage),
		"GET /console/requests/{id}/card":       person(requestCard),
		"POST /console/requests/{id}/statement": person(takes(draftAnswer)),
		"POST /console/requests/{id}/answer":    person(takes(answer)),

		"GET /console/changes":                 person(changes),
		"GET /console/changes/{id}":            person(change),
		"POST /console/changes/{id}/statement": person(takes(draftStepUp)),
		"POST /console/changes/{id}/answer":    person(takes(answerChange)),

		"GET /console/activity":              person(activity),
		"GET /console/records/{seq}":         person(record),
		"GET /console/records/{seq}/receipt": person(receipt),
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
		who, err := x.Core.Visitor(x.Context(), x.session())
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
		_ = signInPage(x) // There is no other page to fall back on.
	default:
		_ = render(x, status, "error", frame{Title: http.StatusText(status)}, message)
	}
}

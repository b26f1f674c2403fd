package console

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/people"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/state/identity"
)

// cookieName keeps a demo from signing anyone out of a real server: cookies ignore ports.
func (c *console) cookieName() string {
	if c.Demo {
		return "bridle-demo"
	}
	return "bridle-session"
}

func (x *exchange) cookie(name string) string {
	if cookie, err := x.Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}

// keep sets a cookie that is Lax, so that a link in a chat or a mail arrives signed in.
func (x *exchange) keep(name, token string, secure bool) {
	http.SetCookie(x.w, &http.Cookie{
		Name: name, Value: token, Path: "/console/", HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode,
	})
}

func (x *exchange) forget(name string) {
	http.SetCookie(x.w, &http.Cookie{Name: name, Path: "/console/", MaxAge: -1})
}

func (x *exchange) begin(v people.Visit, err error) (wire.Done, error) {
	if err == nil {
		x.keep(x.cookieName(), v.Token, v.Secure)
	}
	return wire.Done{OK: true}, err
}

// principal is the person whose passkey began the browser's session, or else the reader whom a single sign-on let in.
func (x *exchange) principal() (identity.Principal, error) {
	visitor, err := x.Core.Visitor(x.Context(), x.cookie(x.cookieName()))
	if x.SSO == nil || err == nil && !x.SSO.Required {
		return visitor, err
	}
	reader, unsigned := x.Core.Reader(x.Context(), x.cookie(readerCookie))
	if unsigned != nil || refusal.Code(err) == intent.CodeUnauthorized {
		return reader, unsigned
	}
	return visitor, err
}

// ownPage returns an address if it is of a page of the console, and else the inbox's, so that no link can lead a browser elsewhere.
func ownPage(address string) string {
	u, err := url.ParseRequestURI(address)
	if err != nil || len(address) > 2000 || !strings.HasPrefix(address, "/console/") || strings.Contains(u.Path, "..") {
		return "/console/"
	}
	return u.RequestURI()
}

// here is the page to come back to after signing in. A form is not sent again.
func (x *exchange) here() string {
	if x.Method != http.MethodGet {
		return "/console/"
	}
	return ownPage(x.URL.RequestURI())
}

type signInView struct {
	// Ended says that there was a session, and Undone that a form was not acted on.
	Ended, Undone bool
	// Passkey and SignOn say what is offered.
	Passkey, SignOn bool
	// Then is the page to go on to.
	Then string
}

// signedOut stands in for the page that was asked for. A reader is taken to the provider, which may well ask them nothing.
func signedOut(x *exchange) error {
	x.as = nil
	if x.SSO != nil && x.cookie(readerCookie) != "" {
		x.forget(readerCookie) // so that a refusal there is not asked for again and again
		if x.Method == http.MethodGet && x.toProvider(x.here()) == nil {
			return nil
		}
	}
	return render(x, http.StatusUnauthorized, "sign-in", frame{Title: "Sign in"}, signInView{
		Ended: x.cookie(x.cookieName()) != "", Undone: x.Method != http.MethodGet, Then: x.here(),
		Passkey: x.SSO == nil || !x.SSO.Required, SignOn: x.SSO != nil,
	})
}

// signInPage is a reader's way to their passkey.
func signInPage(x *exchange) error {
	return render(x, http.StatusOK, "sign-in", frame{Title: "Sign in"}, signInView{Passkey: true, Then: ownPage(x.URL.Query().Get("then"))})
}

// The token of a link is in its fragment, which reaches no proxy's log and no mail scanner.
func enrolPage(x *exchange) error {
	return render(x, http.StatusOK, "enrol", frame{Title: "Set up your passkey"}, struct{}{})
}

type enrolment struct {
	Token      string         `json:"token"`
	Credential jsontext.Value `json:"credential,omitzero"`
}

type invitee struct {
	Name   string `json:"name"`
	Origin string `json:"origin"`
	// User is the same for each of a person's links, so that a device keeps one passkey for them.
	User string   `json:"user"`
	Has  []string `json:"has"`
}

func invitation(x *exchange, in enrolment) (invitee, error) {
	who, i, err := x.Core.Invited(x.Context(), in.Token)
	if err != nil {
		return invitee{}, err
	}
	user := sha256.Sum256([]byte(x.Core.LogID() + "\x00" + who.Name))
	return invitee{who.Name, i.Origin, base64.RawURLEncoding.EncodeToString(user[:]), credentials(who)}, nil
}

func enrol(x *exchange, in enrolment) (wire.Done, error) {
	return x.begin(x.Core.Enrol(x.Context(), in.Token, in.Credential))
}

func challenge(x *exchange, _ struct{}) (draft, error) {
	text, err := x.Core.Challenge(x.Context())
	return draft{Statement: text}, err
}

func signIn(x *exchange, in signedDraft) (wire.Done, error) {
	return x.begin(x.Core.SignIn(x.Context(), in.Statement, in.Assertion))
}

// signOut ends both of a browser's sessions, though one may have ended already.
func signOut(x *exchange) error {
	for _, name := range []string{x.cookieName(), readerCookie} {
		if err := x.Core.SignOut(x.Context(), x.cookie(name)); err != nil && refusal.Code(err) != intent.CodeUnauthorized {
			return err
		}
		x.forget(name)
	}
	return x.redirect("/console/")
}

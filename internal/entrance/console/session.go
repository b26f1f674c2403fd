package console

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/core/people"
	"github.com/bridle/bridle/internal/gate/wire"
)

// cookieName keeps a demo from signing anyone out of a real server: cookies ignore ports.
func (c *console) cookieName() string {
	if c.Demo {
		return "bridle-demo"
	}
	return "bridle-session"
}

func (x *exchange) session() string {
	if cookie, err := x.Cookie(x.cookieName()); err == nil {
		return cookie.Value
	}
	return ""
}

// begin sets a cookie that is Lax, so that a link in a chat or a mail arrives signed in.
func (x *exchange) begin(v people.Visit, err error) (wire.Done, error) {
	if err == nil {
		http.SetCookie(x.w, &http.Cookie{
			Name: x.cookieName(), Value: v.Token, Path: "/console/", HttpOnly: true, Secure: v.Secure, SameSite: http.SameSiteLaxMode,
		})
	}
	return wire.Done{OK: true}, err
}

// signInPage stands in for the page that was asked for, which is loaded again afterwards. A form is not sent again.
func signInPage(x *exchange) error {
	v := struct {
		Ended bool
		Then  string
	}{Ended: x.session() != ""}
	x.as = nil
	if x.Method != http.MethodGet {
		v.Then = "/console/"
	}
	return render(x, http.StatusUnauthorized, "sign-in", frame{Title: "Sign in"}, v)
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

func signOut(x *exchange) error {
	if err := x.as.SignOut(x.Context(), x.session()); err != nil {
		return err
	}
	http.SetCookie(x.w, &http.Cookie{Name: x.cookieName(), Path: "/console/", MaxAge: -1})
	return x.redirect("/console/")
}

package console

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/entrance/sso"
)

const (
	// readerCookie outlasts its token. A browser that sends one which has run out is taken to the provider for another.
	readerCookie = "bridle-reader"
	// attemptCookie is followed by the attempt's state, so that several tabs can sign on at once.
	attemptCookie = "bridle-sign-on-"
	attemptLife   = 10 * time.Minute
)

var errNoSignOn = refusal.New(intent.CodeNotFound, "this server has no single sign-on")

func signOn(x *exchange) error {
	if x.SSO == nil {
		return errNoSignOn
	}
	return x.toProvider(x.URL.Query().Get("then"))
}

// toProvider begins a sign-on that ends at a page of the console.
func (x *exchange) toProvider(then string) error {
	attempt := sso.NewAttempt()
	address, err := x.SSO.Begin(x.Context(), attempt)
	if err != nil {
		return x.signOnFailed(err)
	}
	http.SetCookie(x.w, &http.Cookie{
		Name: attemptCookie + attempt.State(), Value: string(attempt) + "." + base64.RawURLEncoding.EncodeToString([]byte(ownPage(then))),
		Path: sso.Callback, MaxAge: int(attemptLife.Seconds()), HttpOnly: true, Secure: x.signsOnSecurely(), SameSite: http.SameSiteLaxMode,
	})
	return x.redirect(address)
}

func (c *console) signsOnSecurely() bool { return strings.HasPrefix(c.SSO.Origin, "https:") }

// signedOn takes the provider's answer.
func signedOn(x *exchange) error {
	if x.SSO == nil {
		return errNoSignOn
	}
	cookie := attemptCookie + x.URL.Query().Get("state")
	attempt, encoded, _ := strings.Cut(x.cookie(cookie), ".")
	http.SetCookie(x.w, &http.Cookie{Name: cookie, Path: sso.Callback, MaxAge: -1})
	name, err := x.SSO.Finish(x.Context(), sso.Attempt(attempt), x.URL.Query())
	if err != nil {
		return x.signOnFailed(err)
	}
	token, err := x.Core.Welcome(x.Context(), name, x.SSO.Life)
	if err != nil {
		return err
	}
	x.Log.Info("signed on", "reader", name)
	x.keep(readerCookie, token, x.signsOnSecurely())
	then, _ := base64.RawURLEncoding.DecodeString(encoded) // Whatever it gives is checked.
	return x.redirect(ownPage(string(then)))
}

func (x *exchange) signOnFailed(err error) error {
	if refusal.Is(err) {
		x.Log.Info("a sign-on was refused", "error", err.Error())
		return err
	}
	x.Log.Error("a sign-on failed", "error", err.Error())
	return refusal.New(intent.CodeUnavailable, "single sign-on did not work. The server's log says why")
}

// toPasskey returns the address at which a reader signs in with a passkey and goes on to a page. It is "" for anyone else.
func (x *exchange) toPasskey(then string) string {
	if !x.as.Who().IsReader() {
		return ""
	}
	return "/console/sign-in?then=" + url.QueryEscape(then)
}

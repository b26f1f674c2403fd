package sso

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/bridle/bridle/internal/testkit"
)

// A stand-in gives the answers that a real provider cannot be made to. The real one is in interop.
type standIn struct {
	url      string
	signer   *ecdsa.PrivateKey
	id, info claims
}

func newKey(t *testing.T) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(t, err)
	return key
}

func newStandIn(t *testing.T) *standIn {
	s, mux := &standIn{signer: newKey(t)}, http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL
	answer := func(path string, value func() claims) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(value())
		})
	}
	mux.Handle("/keys", &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: s.signer.Public(), KeyID: "k", Algorithm: "ES256"}}})
	answer("/.well-known/openid-configuration", func() claims {
		return claims{
			"issuer": s.url, "authorization_endpoint": s.url + "/auth", "token_endpoint": s.url + "/token", "jwks_uri": s.url + "/keys",
			"userinfo_endpoint": s.url + "/me", "id_token_signing_alg_values_supported": []string{"ES256"},
		}
	})
	answer("/token", func() claims {
		text, _ := json.Marshal(s.id)
		return claims{"access_token": "made-up", "token_type": "Bearer", "id_token": oidctest.SignIDToken(s.signer, "k", "ES256", string(text))}
	})
	answer("/me", func() claims { return s.info })
	return s
}

func TestWhoIsLetIn(t *testing.T) {
	for name, c := range map[string]struct {
		id, info claims
		query    string
		forged   bool
		want     string
	}{
		"in a group":             {want: "ok u1"},
		"by their address":       {id: claims{"email": "a@corp.example"}, want: "ok a@corp.example"},
		"one group as text":      {id: claims{"groups": "readers"}, want: "ok u1"},
		"groups in UserInfo":     {id: claims{"groups": nil}, info: claims{"sub": "u1", "groups": []string{"readers"}}, want: "ok u1"},
		"no groups anywhere":     {id: claims{"groups": nil}, info: claims{"sub": "u1"}, want: "in no group"},
		"groups that look alike": {id: claims{"groups": []any{"Readers", "readers ", "readers,x", 1, []string{"readers"}}}, want: "in no group"},
		"another's UserInfo":     {id: claims{"groups": nil}, info: claims{"sub": "u2", "groups": []string{"readers"}}, want: "someone other"},
		"another nonce":          {id: claims{"nonce": "n"}, want: "another sign-on"},
		"no subject":             {id: claims{"sub": ""}, want: "names nobody"},
		"another client":         {id: claims{"aud": "other"}, want: "expected audience"},
		"another issuer":         {id: claims{"iss": "https://other.example"}, want: "different provider"},
		"expired":                {id: claims{"exp": 1}, want: "expired"},
		"another key":            {forged: true, want: "signature"},
		"another state":          {query: "state=other&", want: "did not begin in this browser"},
		"denied":                 {query: "error=access_denied&", want: "did not let you in"},
		"a fault":                {query: "error=invalid_scope&", want: "invalid_scope"},
	} {
		s, attempt := newStandIn(t), NewAttempt()
		p, err := New(Config{Issuer: s.url, ClientID: "bridle", Origin: "https://bridle.test", Groups: []string{"readers"}, Claim: "groups"})
		testkit.Must(t, err)
		address, err := p.Begin(t.Context(), attempt)
		testkit.Must(t, err)
		asked, err := url.Parse(address)
		if err != nil || asked.Query().Get("code_challenge_method") != "S256" || strings.Contains(address, string(attempt)) {
			t.Fatalf("the browser is sent to %s", address)
		}
		s.id, s.info = claims{
			"iss": s.url, "aud": "bridle", "sub": "u1", "exp": time.Now().Add(time.Hour).Unix(),
			"nonce": asked.Query().Get("nonce"), "groups": []string{"staff", "readers"},
		}, c.info
		maps.Copy(s.id, c.id)
		if c.forged {
			s.signer = newKey(t)
		}
		answer, _ := url.ParseQuery(c.query + "code=c&state=" + asked.Query().Get("state"))
		got, err := p.Finish(t.Context(), attempt, answer)
		if got = "ok " + got; err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q", name, got)
		}
		if _, err := p.Finish(t.Context(), "", url.Values{"state": {Attempt("").State()}}); err == nil {
			t.Error("a browser with no attempt was let in")
		}
	}
}

func TestAnIssuerMustBeProtected(t *testing.T) {
	for _, issuer := range []string{"", "id.example", "http://id.example", "https://user:pw@id.example", "https://id.example/?a=b"} {
		if _, err := New(Config{Issuer: issuer, Groups: []string{"g"}}); err == nil {
			t.Errorf("%q was taken", issuer)
		}
	}
}

package interop

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bridle/bridle/internal/testkit/browser"
)

// A company has a provider, and two replicas on PostgreSQL behind a balancer that alternates between them. All speak TLS.
type company struct {
	*jail
	certificate            tls.Certificate
	origin, issuer, secret string
	replicas               atomic.Pointer[[2]*url.URL]
	// began is the replica that began the latest sign-on, and signOns counts those that the other has been sent to finish.
	began, signOns atomic.Int64
}

func TestSingleSignOn(t *testing.T) {
	inJail(t, func(j *jail) {
		c := newCompany(j)
		b := browser.Open(j.T, c.certificate.Leaf)
		b.AddAuthenticator()
		c.startReplicas()
		request := c.holdACall()
		c.turnAwayAnOutsider(b)
		c.readAndThenApprove(b, request)
		c.startReplicas("--oidc-recheck=3s", "--oidc-required")
		c.loseAccess(b)
	})
}

func newCompany(j *jail) *company {
	c := &company{jail: j, secret: rand.Text()}
	c.makeCertificate()
	c.startBalancer()
	c.startPostgres()
	c.write("people.json", `{"clerk":["staff","bridle-readers"],"guest":["staff"]}`)
	c.issuer = c.serving("node", c.dir+"/interop/provider.js", c.origin+"/console/signed-on", c.secret)
	c.write("guard.yaml", `{hold: [{tool: pay, approver: finance}]}`)
	c.env = append(c.env, "SSL_CERT_FILE=cert.pem", "BRIDLE_KEY_FILE=log.key", "BRIDLE_CONSOLE_URL="+c.origin,
		"BRIDLE_OIDC_ISSUER="+c.issuer, "BRIDLE_OIDC_CLIENT_ID=bridle", "BRIDLE_OIDC_CLIENT_SECRET="+c.secret)
	c.run("bridle", "keys", "add", "bot", "--agent")
	return c
}

func (c *company) makeCertificate() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(c.T, err)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	template.NotBefore, template.Subject.CommonName = time.Now().Add(-time.Hour), "test"
	public, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(c.T, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(c.T, err)
	c.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: public})))
	c.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	c.certificate, err = tls.X509KeyPair([]byte(c.read("cert.pem")), []byte(c.read("key.pem")))
	must(c.T, err)
}

func (c *company) startBalancer() {
	roots, turn := x509.NewCertPool(), new(atomic.Int64)
	roots.AddCert(c.certificate.Leaf)
	balancer := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}},
		Rewrite: func(r *httputil.ProxyRequest) {
			replica := turn.Add(1) % 2
			if r.In.URL.Path == "/console/signed-on" {
				replica = 1 - c.began.Load()
				c.signOns.Add(1)
			} else if r.In.Header.Get("Sec-Fetch-Mode") == "navigate" {
				c.began.Store(replica)
			}
			r.SetURL(c.replicas.Load()[replica])
			r.Out.Host = r.In.Host
		},
	})
	balancer.TLS = &tls.Config{Certificates: []tls.Certificate{c.certificate}}
	balancer.StartTLS()
	c.Cleanup(balancer.Close)
	c.origin = strings.Replace(balancer.URL, "127.0.0.1", "localhost", 1)
}

// startPostgres takes the usual port, since the jail's network is its own. The server ends with the jail.
func (c *company) startPostgres() {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	if found == nil {
		needs(c.T, "PostgreSQL", os.ErrNotExist)
	}
	c.run(found[0]+"/initdb", "-D", "pg", "-U", "bridle", "-A", "trust", "-E", "UTF8", "--no-sync")
	c.run(found[0]+"/pg_ctl", "-D", "pg", "-l", "pg.log", "-w", "-o", "-F -h 127.0.0.1 -p 5432 -k ''", "start")
	c.env = append(c.env, "BRIDLE_DATABASE=postgres://bridle@127.0.0.1:5432/postgres?sslmode=disable")
}

// serving starts a program that serves, and returns the URL that it prints.
func (c *company) serving(words ...string) string {
	cmd := c.command(words...)
	cmd.Stderr = c.Output()
	return site{T: c.T}.listening(cmd)
}

func (c *company) startReplicas(flags ...string) {
	var replicas [2]*url.URL
	for i := range replicas {
		var err error
		replicas[i], err = url.Parse(c.serving(append([]string{
			"bridle", "serve", "--json", "--dev", "--policy=guard.yaml", "--listen=127.0.0.1:0", "--tls-cert=cert.pem", "--tls-key=key.pem",
			"--oidc-group=auditors,bridle-readers", "--oidc-scope=email,groups",
		}, flags...)...))
		must(c.T, err)
	}
	c.replicas.Store(&replicas)
}

func (c *company) ask(words ...string) (answer struct{ ApprovalID, Link string }) {
	out, _ := c.command(append(append([]string{"bridle"}, words...), "--json")...).Output() // What it prints says if it failed.
	must(c.T, json.Unmarshal(out, &answer))
	return answer
}

// holdACall returns the address of its request.
func (c *company) holdACall() string {
	c.write("call.jsonl", `{"agent":"bot","tool":"pay","args":{"account":"AC-77"}}`)
	return c.origin + "/console/requests/" + c.ask("guard", "--policy=guard.yaml", "call.jsonl").ApprovalID
}

func signOnAs(b *browser.Tab, name string) {
	b.Press("Use single sign-on")
	b.See("Your name at work")
	b.Reach("Your name at work")
	b.Type(name + "\r")
}

func (c *company) turnAwayAnOutsider(b *browser.Tab) {
	b.Go(c.origin + "/console/")
	b.Look("sign-on")
	signOnAs(b, "guest")
	b.See("puts guest@corp.example in no group that may read")
	b.Go(c.origin + "/console/activity")
	b.See("Use single sign-on")
	b.ClearCookies()
}

func (c *company) readAndThenApprove(b *browser.Tab, request string) {
	c.run("bridle", "keys", "add", "finance-lead", "--human", "--role", "finance")
	b.Go(c.ask("keys", "link", "finance-lead").Link)
	b.See("approve as finance-lead")
	b.Press("Create a passkey")
	b.See("AC-77")
	b.Press("Sign out")
	b.See("Use single sign-on")

	b.Go(request)
	signOnAs(b, "clerk")
	b.See("AC-77")
	contains(c.T, b.Text(), "clerk@corp.example", "!Approve", "!Reject")
	b.Look("reader")
	b.Press("sign in with a passkey")
	b.See("Use your passkey to answer")
	b.Press("Sign in with a passkey")
	b.See("finance-lead")
	b.Press("Approve")
	b.See("Approved by finance-lead")
	contains(c.T, c.run("bridle", "guard", "--policy=guard.yaml", "call.jsonl"), "allow")
	b.Press("Sign out")
	b.See("Use single sign-on")
}

// loseAccess has a page left open, with a passkey's session, while its person is removed.
func (c *company) loseAccess(b *browser.Tab) {
	b.Go(c.origin + "/console/sign-in")
	b.Press("Sign in with a passkey")
	b.See("Use single sign-on")
	b.Press("Use single sign-on")
	b.See("finance-lead")
	for before := c.signOns.Load(); c.signOns.Load() == before; { // It is renewed with no question.
		b.See("finance-lead")
		time.Sleep(50 * time.Millisecond)
	}
	b.See("finance-lead")
	c.setPeople(`{"clerk":["staff"]}`)
	b.See("in no group that may read")

	c.setPeople(`{"clerk":["auditors"]}`)
	b.Go(c.origin + "/console/sign-on")
	b.See("finance-lead")
	c.setPeople(`{}`)
	b.See("Your name at work")
	b.Go(c.origin + "/console/")
	b.See("Use single sign-on")
}

// setPeople replaces the provider's file in one step, since it may be reading it.
func (c *company) setPeople(text string) {
	c.write("people.next", text)
	must(c.T, os.Rename(c.project+"/people.next", c.project+"/people.json"))
}

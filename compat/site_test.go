package compat_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/testkit"
)

// What is here makes the fixtures' keys and calls again, so its values never change.

// A fixture is written in the hour before noon, and read at noon.
var noon = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

const consoleURL, slackURL = "https://bridle.example", "https://hooks.example/"

func apiKey(name string) string { return "not-a-real-api-key-of-the-" + name }

func seed(name string) []byte {
	sum := sha256.Sum256([]byte("not a real private key of the " + name))
	return sum[:]
}

func device() *testkit.Passkey { return testkit.PasskeyOf(consoleURL, seed("passkey")) }

func calling(agent, tool, args string) intent.Intent {
	return intent.Intent{Agent: agent, Tool: tool, Args: []byte(args)}
}

// payment holds a secret, which the store knows by a MAC alone.
func payment(amount int) intent.Intent {
	return calling("desk", "pay", fmt.Sprintf(`{"amount":%d,"note":%q}`, amount, testkit.Token()))
}

func credit(order string, mandate jsonv.Value) intent.Intent {
	in := calling("desk", "credit", `{"order":"`+order+`"}`)
	in.Signals = fmt.Appendf(nil, `{"approvalArtifact":%s}`, mandate.Literal())
	return in
}

func atTill(user, tool, args string) intent.Intent {
	return intent.Intent{Agent: "till", User: user, Context: []byte(`{"tenant":"north"}`), Tool: tool, Args: []byte(args)}
}

func mail(session, to string) intent.Intent {
	in := calling("desk", "mail", `{"to":"`+to+`"}`)
	in.Session = session
	return in
}

var (
	once    = intent.Intent{Agent: "desk", Tool: "read", IdempotencyKey: "once"}
	changed = intent.Intent{Agent: "desk", Tool: "read", Host: &intent.Host{Source: "files"}}
)

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	testkit.Must(t, err)
	return text
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if paths == nil {
		t.Fatal("there is no", pattern)
	}
	return paths
}

func open(t *testing.T, c core.Config) *core.Core {
	t.Helper()
	c.Governed = true
	e, err := core.Open(t.Context(), c)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, e.Close()) })
	return e
}

// must is for calls whose failure leaves nothing to test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A site is an open store, and its clock.
type site struct {
	*testing.T
	e   *core.Core
	now time.Time
}

func newSite(t *testing.T, c core.Config, now time.Time) *site {
	s := &site{T: t, now: now}
	c.Now = func() time.Time { return s.now }
	c.NoOrigin = true
	s.e = open(t, c)
	return s
}

// expect wants an action and a code, as in "block frozen".
func (s *site) expect(in intent.Intent, want string) intent.Decision {
	s.Helper()
	d, err := (gate.Gate{Judge: s.e}).Guard(s.Context(), in)
	if got := string(d.Action) + " " + d.Code; err != nil || got != want && got != want+" " {
		s.Fatalf("%s: got %s %q and %v, want %s", in.Tool, got, d.Reasons, err, want)
	}
	return d
}

func (s *site) as(name string) *core.Core {
	s.Helper()
	e, err := s.e.WithKey(s.Context(), apiKey(name), identity.ReadOwn)
	testkit.Must(s, err)
	return e
}

func publicKey(name string) string {
	return string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(ed25519.NewKeyFromSeed(seed(name)).Public()))))
}

func (s *site) sign(name, namespace string, statement []byte) intent.Signed {
	path := filepath.Join(s.TempDir(), "id")
	testkit.Must(s, os.WriteFile(path, pem.EncodeToMemory(must(ssh.MarshalPrivateKey(ed25519.NewKeyFromSeed(seed(name)), ""))), 0o600))
	return intent.Signed{Statement: string(statement), Signature: must(sshsig.Key{Path: path}.Sign(namespace, statement))}
}

// answer signs as the clerk, with an SSH key.
func (s *site) answer(id string, verdict intent.Verdict) {
	s.Helper()
	clerk := s.as("clerk")
	statement := must(clerk.Draft(s.Context(), id, verdict, "As agreed.", jsonv.Value{}))
	_, err := clerk.Answer(s.Context(), id, verdict, s.sign("clerk", approval.Namespace, statement))
	testkit.Must(s, err)
}

// approveInConsole signs in and signs as the clerk, with a passkey.
func (s *site) approveInConsole(id string) {
	s.Helper()
	challenge := must(s.e.Challenge(s.Context()))
	visit, err := s.e.SignIn(s.Context(), challenge, device().Get(challenge))
	testkit.Must(s, err)
	clerk := s.e.As(must(s.e.Visitor(s.Context(), visit.Token)))
	statement := string(must(clerk.Draft(s.Context(), id, intent.Approve, "", jsonv.Value{})))
	_, signature, err := device().Get(statement).By(clerk.Who().Passkeys)
	testkit.Must(s, err)
	_, err = clerk.Answer(s.Context(), id, intent.Approve, intent.Signed{Statement: statement, Signature: signature})
	testkit.Must(s, err)
}

// countersign approves a change as an admin, whose key the engine acts with.
func (s *site) countersign(admin *core.Core, c intent.Change) {
	s.Helper()
	signed := s.sign(admin.Who().Name, approval.ChangeNamespace, must(approval.DraftStepUp(c, intent.Approve, "", s.now)))
	_, err := admin.AnswerChange(s.Context(), c.ID, intent.Approve, signed)
	testkit.Must(s, err)
}

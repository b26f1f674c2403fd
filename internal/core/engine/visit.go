package engine

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/proof/passkey"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// A pass is a token that any replica can check with the log's key. The store holds just those
// that have been used up, so a row that is added there lets nobody in.
type pass struct {
	id, subject string
	expires     time.Time
}

// The purposes of passes, and how long each lasts.
const (
	forChallenge, challengeLife = "challenge", 5 * time.Minute
	forVisit, visitLife         = "visit", 8 * time.Hour
)

var errSignedOut = refusal.New(intent.CodeUnauthorized, "your session has ended; sign in again")

func (e *Engine) issuePass(purpose, subject string, life time.Duration) string {
	text := fmt.Sprintf("%s.%s.%d", rand.Text(), subject, e.now().Add(life).Unix())
	return text + "." + e.log.Keys().MAC(purpose, text)
}

// readPass returns a pass that is genuine and has not expired. It may have been used up.
func (e *Engine) readPass(purpose, token string) (pass, bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 4 || !hmac.Equal([]byte(parts[3]), []byte(e.log.Keys().MAC(purpose, strings.Join(parts[:3], ".")))) {
		return pass{}, false
	}
	seconds, _ := strconv.ParseInt(parts[2], 10, 64) // It is our own.
	p := pass{parts[0], parts[1], time.Unix(seconds, 0)}
	return p, e.now().Before(p.expires)
}

// useUp refuses a pass that has been used up before.
func (p pass) useUp(b *batch) error {
	if used, err := b.Store.PassUsed(p.id); err != nil {
		return err
	} else if used {
		return errSignedOut
	}
	// Rows outlast their passes, since a replica's clock may be behind the store's.
	return b.Store.UsePass(p.id, p.expires.UnixMicro(), b.Now.Add(-24*time.Hour).UnixMicro())
}

// A Visit is a person's session in the console.
type Visit struct {
	Token string
	// Secure says that the passkey is for an https address.
	Secure bool
}

func (e *Engine) visit(k intent.Passkey) Visit {
	return Visit{e.issuePass(forVisit, passkey.Name(k), visitLife), strings.HasPrefix(k.Origin, "https:")}
}

// Challenge returns what a passkey signs to sign in. It is good once, and is no statement.
func (e *Engine) Challenge(ctx context.Context) (string, error) {
	_, err := e.state(ctx) // The key may have been rotated.
	return e.issuePass(forChallenge, "sign-in", challengeLife), err
}

// SignIn starts a visit by the person whose passkey has signed a challenge.
func (e *Engine) SignIn(ctx context.Context, challenge string, assertion passkey.Assertion) (Visit, error) {
	state, err := e.state(ctx)
	if err != nil {
		return Visit{}, err
	}
	p, ok := e.readPass(forChallenge, challenge)
	if !ok {
		return Visit{}, refusal.New(intent.CodeUnauthorized, "signing in took too long; try again")
	}
	key, signature, err := assertion.By(identity.Passkeys(state.Control))
	if err == nil {
		_, err = passkey.Verify(signature, []byte(challenge))
	}
	if err != nil {
		return Visit{}, refusal.New(intent.CodeUnauthorized, "%v", err)
	}
	if err := e.write(ctx, p.useUp); err != nil {
		return Visit{}, err
	}
	return e.visit(key), nil
}

// Visiting is As for a visit's token. The visit ends with its passkey or its person.
func (e *Engine) Visiting(ctx context.Context, token string) (*Engine, error) {
	acting := *e
	err := e.view(ctx, func(tx *store.Tx, state *ledger.State, _ time.Time) error {
		p, ok := e.readPass(forVisit, token)
		if !ok {
			return errSignedOut
		}
		used, err := tx.PassUsed(p.id)
		who, known := identity.Signing(state.Control, p.subject)
		if acting.caller, acting.keyHash = &who, p.subject; err == nil && (used || !known) {
			return errSignedOut
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &acting, nil
}

// SignOut ends a visit, in every process.
func (e *Engine) SignOut(ctx context.Context, token string) error {
	p, ok := e.readPass(forVisit, token)
	if !ok {
		return errSignedOut
	}
	return e.write(ctx, p.useUp)
}

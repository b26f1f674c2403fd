package people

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
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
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

func (p People) issuePass(purpose, subject string, life time.Duration) string {
	text := fmt.Sprintf("%s.%s.%d", rand.Text(), subject, p.Log.Now().Add(life).Unix())
	return text + "." + p.Log.Keys().MAC(purpose, text)
}

// readPass returns a pass that is genuine and has not expired. It may have been used up.
func (p People) readPass(purpose, text string) (pass, bool) {
	parts := strings.Split(text, ".")
	if len(parts) != 4 || !hmac.Equal([]byte(parts[3]), []byte(p.Log.Keys().MAC(purpose, strings.Join(parts[:3], ".")))) {
		return pass{}, false
	}
	seconds, _ := strconv.ParseInt(parts[2], 10, 64) // It is our own.
	read := pass{parts[0], parts[1], time.Unix(seconds, 0)}
	return read, p.Log.Now().Before(read.expires)
}

// useUp refuses a pass that has been used up before.
func (token pass) useUp(b *access.Batch) error {
	if used, err := b.Store.PassUsed(token.id); err != nil {
		return err
	} else if used {
		return errSignedOut
	}
	// Rows outlast their passes, since a replica's clock may be behind the store's.
	return b.Store.UsePass(token.id, token.expires.UnixMicro(), b.Now.Add(-24*time.Hour).UnixMicro())
}

// A Visit is a person's session in the console.
type Visit struct {
	Token string
	// Secure says that the passkey is for an https address.
	Secure bool
}

func (p People) visit(k intent.Passkey) Visit {
	return Visit{p.issuePass(forVisit, passkey.Name(k), visitLife), strings.HasPrefix(k.Origin, "https:")}
}

// Challenge returns what a passkey signs to sign in. It is good once, and is no statement.
func (p People) Challenge(ctx context.Context) (string, error) {
	_, err := p.Log.State(ctx, identity.Enter) // The key may have been rotated.
	return p.issuePass(forChallenge, "sign-in", challengeLife), err
}

// SignIn starts a visit by the person whose passkey has signed a challenge.
func (p People) SignIn(ctx context.Context, challenge string, assertion passkey.Assertion) (Visit, error) {
	state, err := p.Log.State(ctx, identity.Enter)
	if err != nil {
		return Visit{}, err
	}
	token, ok := p.readPass(forChallenge, challenge)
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
	if err := p.Log.Write(ctx, identity.Enter, token.useUp); err != nil {
		return Visit{}, err
	}
	return p.visit(key), nil
}

// Visitor returns whom a visit's token stands for. The visit ends with its passkey or its person.
func (p People) Visitor(ctx context.Context, text string) (identity.Principal, error) {
	return access.Read(ctx, p.Log, identity.Enter, func(v access.View) (identity.Principal, error) {
		token, ok := p.readPass(forVisit, text)
		if !ok {
			return identity.Principal{}, errSignedOut
		}
		used, err := v.Store.PassUsed(token.id)
		who, unknown := identity.ByPasskey(token.subject).Authorize(v.Control, identity.Enter)
		if err == nil && (used || unknown != nil) {
			err = errSignedOut
		}
		return who, err
	})
}

// SignOut ends a visit, in every process.
func (p People) SignOut(ctx context.Context, text string) error {
	token, ok := p.readPass(forVisit, text)
	if !ok {
		return errSignedOut
	}
	return p.Log.Write(ctx, identity.Enter, token.useUp)
}

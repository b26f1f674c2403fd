package people

import (
	"context"
	"encoding/base64"
	"time"

	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
)

// forReading is the purpose of the passes that a single sign-on gives. None can stand for a visit's.
const forReading = "reading"

// Welcome returns a token by which someone can read for a time. The caller must have had a single sign-on vouch for them.
func (p People) Welcome(ctx context.Context, name string, life time.Duration) (string, error) {
	if _, err := p.Log.State(ctx, identity.Enter); err != nil { // The key may have been rotated.
		return "", err
	}
	return p.issuePass(forReading, base64.RawURLEncoding.EncodeToString([]byte(name)), life), nil
}

// Reader returns whom a token from Welcome stands for.
func (p People) Reader(ctx context.Context, text string) (identity.Principal, error) {
	return access.Read(ctx, p.Log, identity.Enter, func(v access.View) (identity.Principal, error) {
		token, ok := p.readPass(forReading, text)
		if !ok {
			return identity.Principal{}, errSignedOut
		}
		used, err := token.used(v)
		if err == nil && used {
			err = errSignedOut
		}
		name, _ := base64.RawURLEncoding.DecodeString(token.subject) // It is our own.
		return identity.Reader(string(name)), err
	})
}

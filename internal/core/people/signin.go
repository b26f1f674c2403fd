package people

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/proof/apikey"
	"github.com/bridle/bridle/internal/proof/passkey"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// A pass is a token that any replica can check with the log's key. The sealed table holds just those
// that have been used up.
type pass struct {
	id, subject string
	// issued is zero in a pass from a version that did not date them.
	issued, expires time.Time
}

// The purposes of passes, and how long each lasts.
const (
	forChallenge, challengeLife = "challenge", 5 * time.Minute
	forVisit, visitLife         = "visit", 8 * time.Hour
)

var errSignedOut = refusal.New(intent.CodeUnauthorized, "your session has ended; sign in again")

func (p People) issuePass(purpose, subject string, life time.Duration) string {
	// Revocations are dated by the log, whose time may be ahead of this process's.
	issued := max(p.Log.Now().UnixMicro(), p.Log.Known().Seal.Time.UnixMicro())
	text := fmt.Sprintf("%s-%d.%s.%d", rand.Text(), issued, subject, p.Log.Now().Add(life).Unix())
	return text + "." + p.Log.Keys().MAC(purpose, text)
}

// readPass returns a pass that is genuine and has not expired. It may have been used up.
func (p People) readPass(purpose, text string) (pass, bool) {
	parts := strings.Split(text, ".")
	if len(parts) != 4 || !hmac.Equal([]byte(parts[3]), []byte(p.Log.Keys().MAC(purpose, strings.Join(parts[:3], ".")))) {
		return pass{}, false
	}
	seconds, _ := strconv.ParseInt(parts[2], 10, 64) // It is our own.
	read := pass{id: parts[0], subject: parts[1], expires: time.Unix(seconds, 0)}
	if _, date, dated := strings.Cut(read.id, "-"); dated {
		micros, _ := strconv.ParseInt(date, 10, 64)
		read.issued = time.UnixMicro(micros)
	}
	return read, p.Log.Now().Before(read.expires)
}

// outlived reports whether a passkey has been revoked since the pass was issued. It may have been enrolled again.
func (token pass) outlived(c ledger.Control, key string) bool {
	return token.issued.Before(requests.RevokedAt(c, key))
}

func (token pass) key(t *ledger.Table) ledger.Key { return t.Key("pass", token.id) }

// used looks in the sealed table, and in the unsealed rows that are all that earlier versions write and read.
func (token pass) used(v access.View) (bool, error) {
	if _, until := v.Table.Get(token.key(v.Table)); !until.IsZero() {
		return true, nil
	}
	return v.Store.PassUsed(token.id)
}

// useUp refuses a pass that has been used up before.
func (token pass) useUp(b *access.Batch) error {
	if used, err := token.used(b.View()); err != nil {
		return err
	} else if used {
		return errSignedOut
	}
	// The entry outlasts its pass, since a replica's clock may be behind the store's.
	until := slices.MaxFunc([]time.Time{token.expires, b.Now}, time.Time.Compare).Add(24 * time.Hour)
	b.Table.Put(token.key(b.Table), nil, until, nil)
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
	_, err := p.Log.Warnings(ctx, identity.Enter) // The key may have been rotated, or a move have yet to be sealed.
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
	issued, moved := token.expires.Add(time.Second-challengeLife), state.Seal.Doubt.Time // Its time was rounded down.
	if issued.Before(moved) && !moved.After(p.Log.Now()) {
		return Visit{}, errSignedOut // The store may have forgotten its use.
	}
	key, signature, err := assertion.By(identity.Passkeys(state.Control))
	if err == nil {
		_, err = passkey.Verify(signature, []byte(challenge))
	}
	if err != nil {
		return Visit{}, refusal.New(intent.CodeUnauthorized, "%v", err)
	}
	if token.outlived(state.Control, passkey.Name(key)) {
		return Visit{}, errSignedOut
	}
	if err := p.Log.Write(ctx, identity.Enter, token.useUp); err != nil {
		return Visit{}, err
	}
	return p.visit(key), nil
}

// Visitor returns whom a visit's token stands for. The visit ends with its passkey or its person.
func (p People) Visitor(ctx context.Context, text string) (identity.Principal, error) {
	who, err := access.Read(ctx, p.Log, identity.Enter, func(v access.View) (identity.Principal, error) {
		token, ok := p.readPass(forVisit, text)
		if !ok {
			return identity.Principal{}, errSignedOut
		}
		used, err := token.used(v)
		who, unknown := identity.ByPasskey(token.subject).Authorize(v.State, v.Now, identity.Enter)
		if err == nil && (used || unknown != nil || token.outlived(v.Control, token.subject)) {
			err = errSignedOut
		}
		return who, err
	})
	if err == nil {
		p.Log.As(who).NoteUse(ctx)
	}
	return who, err
}

// SignOut ends a visit or a token from Welcome, in every process.
func (p People) SignOut(ctx context.Context, text string) error {
	for _, purpose := range []string{forVisit, forReading} {
		if token, ok := p.readPass(purpose, text); ok {
			return p.Log.Write(ctx, identity.Enter, token.useUp)
		}
	}
	return errSignedOut
}

// kindInvitation entries of the control state hold each person's one unused link, by their name.
const kindInvitation = "invitation"

const invitationLife = 24 * time.Hour

var errNoInvitation = refusal.New(intent.CodeNotFound, "this link has been used, has expired or has been replaced; ask for a new one")

// An Invitation lets whoever has its token enrol one passkey as a person.
type Invitation struct {
	Origin  string    `json:"origin"`
	Hash    string    `json:"hash"`
	Expires time.Time `json:"expires"`
	Record  int64     `json:"record"`
}

// Invite returns a link that enrols a passkey at the console with this address, in place of any
// earlier link. It is for the holder of the log's key: an admin could make their own second person by it.
func (p People) Invite(ctx context.Context, name, address string) (link string, expires time.Time, _ error) {
	origin, err := passkey.Origin(address)
	if err != nil {
		return "", expires, refusal.BadInput(err)
	}
	token := rand.Text()
	err = p.Log.Write(ctx, identity.Operate, func(b *access.Batch) error {
		if who, _ := identity.Named(b.Control(), name); who.Holder != intent.Human {
			return refusal.New(intent.CodeNotFound, "there is no such person; add them with `bridle keys add NAME --human --role ROLE`")
		}
		expires = b.Now.Add(invitationLife)
		text, err := json.Marshal(Invitation{origin, apikey.Hash(token), expires, b.Next()})
		if err != nil {
			return err
		}
		_, err = b.Append(audit.Record{Type: audit.Invitation, Name: name}, nil)
		return cmp.Or(err, b.Set(kindInvitation, name, string(text)))
	})
	if err != nil {
		return "", expires, err
	}
	return origin + "/console/enrol#" + token, expires, nil
}

func invited(state *ledger.State, token string, now time.Time) (intent.Identity, Invitation, error) {
	c, hash := state.Control, apikey.Hash(token)
	for name, text := range c[kindInvitation] {
		var i Invitation
		if who, ok := identity.Named(c, name); ok && json.Unmarshal([]byte(text), &i) == nil && i.Hash == hash && now.Before(i.Expires) {
			if state.Withheld(i.Record, i.Expires) != "" {
				return intent.Identity{}, Invitation{}, refusal.New(intent.CodeNotFound,
					"this link is from before a failover, a restore or a jump of the clock; ask for a new one")
			}
			return who, i, nil
		}
	}
	return intent.Identity{}, Invitation{}, errNoInvitation
}

// Invited returns whom a link's token is for, and does not use it up.
func (p People) Invited(ctx context.Context, token string) (intent.Identity, Invitation, error) {
	state, err := p.Log.State(ctx, identity.Enter)
	if err != nil {
		return intent.Identity{}, Invitation{}, err
	}
	return invited(state, token, state.Seal.Timing.Latest)
}

// Enrol uses up a token for the passkey that a browser has made over it, and signs its person in.
func (p People) Enrol(ctx context.Context, token string, credential []byte) (Visit, error) {
	_, i, err := p.Invited(ctx, token)
	if err != nil {
		return Visit{}, err
	}
	key, err := passkey.Created(i.Origin, []byte(token), credential)
	if err != nil {
		return Visit{}, refusal.BadInput(err)
	}
	err = p.Log.Write(ctx, identity.Enter, func(b *access.Batch) error {
		who, _, err := invited(b.State(), token, b.Now)
		if err != nil {
			return err
		}
		for _, other := range identity.Passkeys(b.Control()) {
			if other.CredentialID == key.CredentialID || other.PublicKey == key.PublicKey {
				return refusal.New(intent.CodeConflict, "this passkey is enrolled already; each person signs with one of their own")
			}
		}
		issued, err := identity.AddPasskey(b.Tx, who, key)
		if err == nil {
			_, err = b.Append(audit.Record{Type: audit.KeyAdded, Identity: &issued.Identity, KeyID: issued.KeyID, About: i.Record}, nil)
		}
		return cmp.Or(err, b.Set(kindInvitation, who.Name, ""))
	})
	if err != nil {
		return Visit{}, err
	}
	return p.visit(key), nil
}

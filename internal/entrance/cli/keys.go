package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/people"
	"github.com/bridle/bridle/internal/proof/apikey"
	"github.com/bridle/bridle/internal/proof/passkey"
	"github.com/bridle/bridle/internal/proof/sshsig"
)

type keysCmd struct {
	Add    keysAddCmd    `cmd:"" help:"Issue an API key. A name that exists keeps its keys, and gains the roles and SSH keys given."`
	Link   keysLinkCmd   `cmd:"" help:"Make a one-time link by which a person enrols a passkey for the console."`
	List   keysListCmd   `cmd:"" help:"List agents, people and services, with who issued each key and its last use."`
	Revoke keysRevokeCmd `cmd:"" help:"Revoke an identity, or one of its API keys or passkeys."`
}

type keysAddCmd struct {
	Name    string   `arg:"" help:"The name of the agent, the person or the service."`
	Agent   bool     `xor:"holder" help:"An agent, which can ask and report."`
	Human   bool     `xor:"holder" help:"A person, who can approve, freeze and read the log."`
	Service bool     `xor:"holder" help:"A machine, such as Prometheus or CI, which can do just what its --scope says."`
	Scope   []string `placeholder:"SCOPE" help:"A service's: metrics, audit (read the log) or propose (policies and connectors)."`
	Expires expiry   `placeholder:"TIME" help:"When the key stops working: a date, a time, or a length such as 90d. Default: never."`
	Role    []string `placeholder:"ROLE" help:"A role that hold rules name, or admin."`
	SSHKey  []string `name:"ssh-key" sep:"none" placeholder:"FILE.pub" help:"A public key that the person signs with."`
	Reason  string   `help:"Why a person is proposed, through a server."`
}

// An expiry is a moment whose lengths of time reach forward.
type expiry struct{ moment }

func (e *expiry) UnmarshalText(text []byte) error {
	if life := textio.Duration(string(text)); life >= 0 {
		e.Time = time.Now().Add(life)
	} else if e.moment.UnmarshalText(text) != nil {
		return errors.New("write a time as 2031-03-31 or 2031-03-31T09:00:00Z, or a length as 12h or 90d")
	}
	if !e.After(time.Now()) {
		return errors.New("the key would have expired already; give a later time")
	}
	return nil
}

func (c *keysAddCmd) Run(a *app) error {
	who := intent.Identity{Name: c.Name, Roles: c.Role, Scopes: c.Scope, KeyExpires: c.Expires.UTC().Truncate(time.Second)}
	switch {
	case c.Agent:
		who.Holder = intent.Agent
	case c.Human:
		who.Holder = intent.Human
	case c.Service:
		who.Holder = intent.Service
	default:
		return errors.New("say who holds the key, with --agent, --human or --service")
	}
	for _, path := range c.SSHKey {
		text, err := textio.ReadFile(path, 64<<10)
		if err != nil {
			return err
		}
		key, err := sshsig.PublicKey(string(text))
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		who.SSHKeys = append(who.SSHKeys, key)
	}
	if _, err := people.Check(who); err != nil { // before a store is made for it
		return err
	}
	s, err := a.open(core.Config{Access: core.Create})
	if err != nil {
		return err
	}
	if c.Human && a.Server != "" {
		return c.propose(a, s, who)
	}
	issued, err := s.AddKey(a.ctx, who)
	if err != nil {
		return err
	}
	asJSON(a, issued)
	a.aside("Key %s for %s, in %s. It is shown this once:", issued.KeyID, who.Name, s.Store())
	a.line("%s", issued.APIKey)
	if c.Human && len(issued.Identity.SSHKeys)+len(issued.Identity.Passkeys) == 0 {
		a.aside("warning: %s cannot approve anything without an --ssh-key, or a passkey from `bridle keys link`", who.Name)
	}
	if a.Server != "" && slices.Contains(who.Scopes, "propose") {
		a.aside("Since you have seen this key, you cannot approve what it proposes.")
	}
	return nil
}

// propose makes the API key here, and sends its hash. It works once another admin has approved.
func (c *keysAddCmd) propose(a *app, s site, who intent.Identity) error {
	apiKey := apikey.New()
	content, err := jsonv.Marshal(struct {
		Person  string    `json:"person"`
		Roles   []string  `json:"roles"`
		SSHKeys []string  `json:"sshKeys"`
		Hash    string    `json:"sha256"`
		Expires time.Time `json:"keyExpires,omitzero"`
	}{who.Name, who.Roles, who.SSHKeys, apikey.Hash(apiKey), who.KeyExpires})
	if err != nil {
		return err
	}
	change, err := s.Propose(a.ctx, intent.Proposal{Kind: intent.Person, Reason: cmp.Or(c.Reason, "Add "+who.Name), Content: content})
	if err != nil {
		return err
	}
	asJSON(a, map[string]string{"apiKey": apiKey, "change": change.ID})
	a.aside("This key for %s works once another admin has run `bridle policy approve %s`. It is shown this once:", who.Name, change.ID)
	a.line("%s", apiKey)
	return nil
}

type keysLinkCmd struct {
	Name string `arg:"" help:"The person."`
	URL  string `env:"BRIDLE_CONSOLE_URL" default:"http://localhost:8470" help:"The server's address in people's browsers (${default})."`
}

func (c *keysLinkCmd) Run(a *app) error {
	if _, err := passkey.Origin(c.URL); err != nil {
		return fmt.Errorf("--url: %w", err)
	}
	store, err := a.openStore(core.Config{Access: core.Write})
	if err != nil {
		return err
	}
	link, expires, err := store.Invite(a.ctx, c.Name, c.URL)
	if err != nil {
		return err
	}
	asJSON(a, map[string]string{"link": link, "expires": expires.Format(time.RFC3339)})
	a.aside("Whoever opens this can sign as %s, so send it privately. It works once, until %s:", c.Name, expires.Format(time.RFC3339))
	a.line("%s", link)
	return nil
}

type keysListCmd struct{}

func (*keysListCmd) Run(a *app, s reader) error {
	all, err := s.Identities(a.ctx)
	if err != nil {
		return err
	}
	a.row("NAME", "HOLDER", "ROLES OR SCOPES", "SSH KEYS", "KEY", "ISSUED BY", "EXPIRES", "LAST USED")
	for _, who := range all {
		asJSON(a, who)
		holder := []string{who.Name, holders[who.Holder], strings.Join(append(who.Roles, who.Scopes...), ","), fmt.Sprint(len(who.SSHKeys))}
		for _, key := range who.Keys {
			a.row(slices.Concat(holder, keyCells(key))...)
		}
		if who.Keys == nil {
			a.row(append(holder, "-", "-", "-", "-")...)
		}
	}
	return a.endTable("row", s.Store())
}

var holders = map[intent.Holder]string{intent.Agent: "agent", intent.Human: "person", intent.Service: "service"}

func keyCells(key intent.Key) []string {
	when := func(t time.Time, never string) string {
		if t.IsZero() {
			return never
		}
		return t.UTC().Format("2006-01-02T15:04Z")
	}
	id, expires := key.ID, when(key.Expires, "never")
	if key.Passkey {
		id += " (passkey)"
	}
	if !key.Expires.IsZero() && key.Expires.Before(time.Now()) {
		expires += " (expired)"
	}
	return []string{id, cmp.Or(strings.Join(key.IssuedBy, ","), "(on the store)"), expires, when(key.LastUsed, "-")}
}

type keysRevokeCmd struct {
	Name  string  `arg:"" help:"The agent, the person or the service."`
	KeyID *string `name:"key-id" placeholder:"ID" help:"Revoke this one API key or passkey, and keep the identity."`
}

func (c *keysRevokeCmd) Run(a *app) error {
	what, id := c.Name, ""
	if c.KeyID != nil {
		what, id = "key "+*c.KeyID+" of "+c.Name, *c.KeyID
		if id == "" {
			return errors.New("--key-id is empty; leave it out to revoke the whole identity")
		}
	}
	s, err := a.writer()
	if err != nil {
		return err
	}
	all, unlisted := s.Identities(a.ctx) // first, since an admin may be revoking their own key
	if err := s.Revoke(a.ctx, c.Name, id); err != nil {
		return err
	}
	if unlisted != nil {
		a.notef("warning: the keys that %s issued could not be listed: %s", c.Name, unlisted)
	}
	issued := issuedBy(c.Name, all)
	asJSON(a, struct {
		KeyID   string    `json:"keyId"`
		Revoked string    `json:"revoked"`
		Store   string    `json:"store"`
		Issued  []heldKey `json:"issued,omitempty"`
	}{id, c.Name, s.Store(), issued})
	a.line("Revoked %s in %s", what, s.Store())
	if issued != nil {
		a.line("%s had a hand in issuing these keys, which still work. End any with `bridle keys revoke NAME --key-id ID`:", c.Name)
	}
	for _, key := range issued {
		a.line("  %s  %s (%s)", key.ID, key.Name, holders[key.Holder])
	}
	return nil
}

// A heldKey is a key with its holder.
type heldKey struct {
	Name   string        `json:"name"`
	Holder intent.Holder `json:"credentialHolderType"`
	intent.Key
}

// issuedBy lists the keys of others that a person asked for or approved, and that have not expired.
func issuedBy(person string, all []intent.Identity) (issued []heldKey) {
	for _, who := range all {
		for _, key := range who.Keys {
			if who.Name != person && slices.Contains(key.IssuedBy, person) && (key.Expires.IsZero() || key.Expires.After(time.Now())) {
				issued = append(issued, heldKey{who.Name, who.Holder, key})
			}
		}
	}
	return issued
}

package cli

import (
	"cmp"
	"errors"
	"fmt"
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
	List   keysListCmd   `cmd:"" help:"List agents and people."`
	Revoke keysRevokeCmd `cmd:"" help:"Revoke an identity, or one of its API keys or passkeys."`
}

type keysAddCmd struct {
	Name   string   `arg:"" help:"The agent's or the person's name."`
	Agent  bool     `xor:"holder" required:"" help:"An agent, which can ask and report."`
	Human  bool     `xor:"holder" required:"" help:"A person, who can approve, freeze and read the log."`
	Role   []string `placeholder:"ROLE" help:"A role that hold rules name, or admin."`
	SSHKey []string `name:"ssh-key" sep:"none" placeholder:"FILE.pub" help:"A public key that the person signs with."`
	Reason string   `help:"Why a person is proposed, through a server."`
}

func (c *keysAddCmd) Run(a *app) error {
	who := intent.Identity{Name: c.Name, Holder: intent.Agent, Roles: c.Role}
	if c.Human {
		who.Holder = intent.Human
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
	return nil
}

// propose makes the API key here, and sends its hash. It works once another admin has approved.
func (c *keysAddCmd) propose(a *app, s site, who intent.Identity) error {
	apiKey := apikey.New()
	content, err := jsonv.Marshal(struct {
		Person  string   `json:"person"`
		Roles   []string `json:"roles"`
		SSHKeys []string `json:"sshKeys"`
		Hash    string   `json:"sha256"`
	}{who.Name, who.Roles, who.SSHKeys, apikey.Hash(apiKey)})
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
	a.row("NAME", "HOLDER", "ROLES", "SSH KEYS", "API KEYS", "PASSKEYS")
	for _, who := range all {
		asJSON(a, who)
		var passkeys []string
		for _, k := range who.Passkeys {
			passkeys = append(passkeys, k.KeyID)
		}
		holder := "agent"
		if who.Holder == intent.Human {
			holder = "person"
		}
		a.row(who.Name, holder, strings.Join(who.Roles, ","), fmt.Sprint(len(who.SSHKeys)),
			strings.Join(who.KeyIDs, ","), strings.Join(passkeys, ","))
	}
	return a.endTable("name", s.Store())
}

type keysRevokeCmd struct {
	Name  string  `arg:"" help:"The agent or the person."`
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
	if err := s.Revoke(a.ctx, c.Name, id); err != nil {
		return err
	}
	asJSON(a, map[string]string{"revoked": c.Name, "keyId": id, "store": s.Store()})
	a.line("Revoked %s in %s", what, s.Store())
	return nil
}

// Package policyset reads whatever can be proposed, and gathers what is in effect: guard
// policies, action policies and connectors.
package policyset

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
)

// An Item is one document that has loaded without fault.
type Item struct {
	Kind          intent.ChangeKind
	Name, Version string
	// Content is canonical JSON, and Hash its hash.
	Content  []byte
	Hash     string
	Warnings []doc.Problem

	// One of these is set, by Kind. A task spec, which package spec reads, has none.
	Guard     *guard.Policy
	Action    *action.Policy
	Connector *Connector
	Person    *Person
	Retention *Retention

	// File is where it was read from. Change and Approval are the change and the record that put it in effect, if so.
	File, Change string
	Approval     int64
	// Rests gives the hashes of that change's records, by seq.
	Rests map[int64]tlog.Hash
}

// A Connector is an endpoint that released actions are sent to.
type Connector struct {
	Action, URL, Policy string
	Timeout             time.Duration
}

// A Person is roles and keys to give someone.
type Person struct {
	intent.Identity
	// KeyHash is the hash of an API key to give them too, if any.
	KeyHash string
}

// Read loads a document of a kind or, with "", of the kind that its keys show. If it has
// faults, the error is a doc.Problems.
func Read(file string, text io.Reader, kind intent.ChangeKind, limits intent.Limits) (_ *Item, err error) {
	root, err := doc.ReadOwn(file, text, limits)
	if err != nil {
		return nil, err
	}
	it := &Item{Kind: cmp.Or(kind, kindOf(root)), Content: root.Value().Canonical(), File: file}
	it.Hash = fmt.Sprintf("%x", sha256.Sum256(it.Content))
	it.Version = it.Hash[:12]
	c := &doc.Checker{File: file}
	switch it.Kind {
	case intent.ActionPolicy:
		if it.Action, err = action.Compile(file, root, limits); err == nil {
			it.Name, it.Version, it.Warnings = it.Action.ID, it.Action.Version, it.Action.Warnings
		}
	case intent.GuardPolicy:
		if it.Guard, err = guard.Compile(root, guard.Source{Name: file, Limits: limits}); err == nil {
			it.Name, it.Version, it.Warnings = it.Guard.Name, it.Guard.Version, it.Guard.Warnings
		}
	case intent.Connector:
		it.Connector = readConnector(c, root)
		it.Name = strings.ToLower(it.Connector.Action)
	case intent.Person:
		it.Person = readPerson(c, root)
		it.Name = it.Person.Name
	case intent.Retention:
		it.Retention = readRetention(c, root)
		it.Name = it.Retention.name()
	case intent.TaskSpec:
		c.Fail(root, "this is a task spec or an overlay of one, and no policy; to propose it, name the spec's file, with --env for an overlay")
	default:
		c.Fail(root, "kind must be action_policy, guard_policy, connector, person or retention")
	}
	if err := cmp.Or(err, c.Err()); err != nil {
		return nil, err
	}
	return it, nil
}

// HoldsSecret reports whether an Item's Content does. It reads each text without its key, since a
// policy may well pair a name such as apiKey with a path or a pattern.
func HoldsSecret(content []byte) (found bool) {
	jsonv.Own(content).Rewrite(func(_ []jsonv.Step, text string, _ bool) string {
		found = found || call.Label(text) != text
		return text
	})
	return found
}

func kindOf(root *doc.Node) intent.ChangeKind {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return root.Get(key) != nil })
	}
	switch {
	case has("policyId", "policyVersion", "schemaVersion", "rules"):
		return intent.ActionPolicy
	case has("url", "action"):
		return intent.Connector
	case has("apiVersion", "models"):
		return intent.TaskSpec
	case has("person"):
		return intent.Person
	case has("retention", "liftHold"):
		return intent.Retention
	}
	return intent.GuardPolicy
}

// maxTimeout is also how long a permit is good for.
const maxTimeout = time.Minute

func readConnector(c *doc.Checker, root *doc.Node) *Connector {
	if !c.Object(root, "a connector", "action", "url", "policy", "timeout", "description") {
		return new(Connector)
	}
	c.Require(root, "action", "url", "policy")
	c.Text(root.Get("description"), "description")
	con := &Connector{
		Action: c.Text(root.Get("action"), "action"), URL: c.Text(root.Get("url"), "url"), Policy: c.Text(root.Get("policy"), "policy"),
		Timeout: textio.Duration(cmp.Or(c.Label(root.Get("timeout"), "timeout"), "30s")),
	}
	if con.Action != "" && call.CheckTool(con.Action) != nil {
		c.Fail(root.Get("action"), "action must be a tool's name: ASCII letters, digits or any of _.:/-")
	}
	if con.URL != "" && !SafeEndpoint(con.URL) {
		c.Fail(root.Get("url"), "url must start with https://, or http:// for a loopback address, and have no user, password or fragment")
	}
	if con.Timeout <= 0 || con.Timeout > maxTimeout {
		c.Fail(root.Get("timeout"), "timeout must be a length of time such as 10s, up to 1m")
	}
	return con
}

// SafeEndpoint reports whether a URL is https, or http on loopback, and has no credential or fragment.
func SafeEndpoint(text string) bool {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil || u.Fragment != "" {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost")
}

func readPerson(c *doc.Checker, root *doc.Node) *Person {
	p := &Person{Identity: intent.Identity{Holder: intent.Human}}
	if !c.Object(root, "a person", "person", "roles", "sshKeys", "sha256", "keyExpires") {
		return p
	}
	c.Require(root, "person")
	p.Name, p.KeyHash = c.Text(root.Get("person"), "person"), c.Text(root.Get("sha256"), "sha256")
	for _, n := range c.List(root.Get("roles"), "roles") {
		p.Roles = append(p.Roles, c.Text(n, "a role"))
	}
	for _, n := range c.List(root.Get("sshKeys"), "sshKeys") {
		p.SSHKeys = append(p.SSHKeys, c.Text(n, "an SSH key"))
	}
	if n := root.Get("keyExpires"); n != nil {
		var err error
		if p.KeyExpires, err = time.Parse(time.RFC3339, c.Text(n, "keyExpires")); err != nil || p.KeyHash == "" {
			c.Fail(n, "keyExpires must be a time such as 2031-03-31T09:00:00Z, beside the sha256 of the key that ends then")
		}
	}
	if p.KeyHash != "" && (len(p.KeyHash) != 64 || strings.Trim(p.KeyHash, "0123456789abcdef") != "") {
		c.Fail(root.Get("sha256"), "sha256 must be the hash of an API key, in lower-case hex")
	}
	return p
}

// Without splits items into the version of it among them, if any, and those of other names.
func Without(items []*Item, it *Item) (version *Item, others []*Item) {
	for _, other := range items {
		if other.Kind == it.Kind && other.Name == it.Name {
			version = other
		} else {
			others = append(others, other)
		}
	}
	return version, others
}

// Binds lists the action policies that a guard policy or a connector names.
func (it *Item) Binds() (names []string) {
	if it.Connector != nil {
		return []string{it.Connector.Policy}
	}
	for i := 0; it.Guard != nil && i < len(it.Guard.Tools); i++ {
		for _, b := range it.Guard.Tools[i].Bindings {
			names = append(names, b.Policy)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

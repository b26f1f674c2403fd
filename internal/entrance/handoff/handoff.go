// Package handoff lets a hook tell an MCP proxy that a person has been asked about a call, so that they are not asked
// again. The hook leaves a note of each MCP call that may run, in a folder that the agent cannot touch. A note releases
// nothing by itself: the proxy's policy still decides, and the note stands in for the answer of the host's own user.
package handoff

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/promise"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/call"
)

// A Folder holds notes. Each is named by a digest of its call's project and arguments, and by the call's record.
type Folder string

type note struct {
	// Tool and ID are the host's name for the tool, and for this call if it has one.
	Tool string `json:"tool"`
	ID   string `json:"id,omitzero"`
	// Asked says that the host was told to ask its user, who may say no. Approved says that a person has signed.
	Asked    bool `json:"asked,omitzero"`
	Approved bool `json:"approved,omitzero"`

	path string
	age  time.Duration
}

const (
	// life is how long a note is kept if its call has no outcome, as when the user refuses it.
	life = 24 * time.Hour
	// unnamedLife is how long one counts for a call that the client gives no id.
	unnamedLife = 10 * time.Minute
)

func digest(root string, args jsonv.Value) string {
	if args.Kind != jsonv.Object {
		args = jsonv.NewObject(nil, nil)
	}
	return fmt.Sprintf("%.16x-", sha256.Sum256(append([]byte(root+"\x00"), args.Canonical()...)))
}

// Noting returns a judge for a hook, which keeps the notes. A call's ID must be the host's for it, or empty.
func (f Folder) Noting(j gate.Judge) gate.Judge { return noting{j, f} }

type noting struct {
	gate.Judge
	folder Folder
}

// Submit notes a call that nobody was asked about too, since another server's tool may have the same name.
func (n noting) Submit(ctx context.Context, c *call.Call) promise.Of[intent.Decision] {
	return promise.Then(n.Judge.Submit(ctx, c), func(d intent.Decision, err error) (intent.Decision, error) {
		asked := d.Code == intent.CodeAskUser
		if err != nil || !d.Released() && !asked || !strings.ContainsAny(c.Tool, "_-:") { // An MCP tool's name has its server's before it.
			return d, err
		}
		args := c.Args
		if d.Action == intent.Redact {
			args = jsonv.Own(d.Args)
		}
		name := fmt.Sprint(digest(c.Hosted().Root, args), d.Record)
		if err := n.folder.write(name, note{Tool: c.Tool, ID: c.ID, Asked: asked, Approved: d.Released() && d.ApprovalID != ""}); err != nil {
			return intent.Decision{Action: intent.Block}, err
		}
		return d, nil
	})
}

// Report removes the note of a call that has ended, and those that are too old.
func (n noting) Report(ctx context.Context, record int64, outcome intent.Outcome) error {
	entries, _ := os.ReadDir(string(n.folder)) // Without MCP tools there is no folder.
	for _, entry := range entries {
		info, err := entry.Info()
		if strings.HasSuffix(entry.Name(), fmt.Sprint("-", record)) || err == nil && time.Since(info.ModTime()) > life {
			_ = os.Remove(filepath.Join(string(n.folder), entry.Name())) // A proxy may have taken it.
		}
	}
	return n.Judge.Report(ctx, record, outcome)
}

func (f Folder) write(name string, n note) error {
	text, err := json.Marshal(n)
	if err == nil {
		err = os.MkdirAll(string(f), 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(f), name), text, 0o600)
}

// Take reports, once, whether a person has said yes to a call that has reached a proxy. id is the host's for it, if the
// client sends that. A host sends no call that its user has refused, so with the id it is enough that they were asked.
// Without it a person must have signed, and no other tool that might be meant may be under way.
func (f Folder) Take(root, tool string, args jsonv.Value, id string) bool {
	var found *note
	for _, n := range f.notes(digest(root, args), tool) {
		switch {
		case id != "" && n.ID == id:
			return (n.Asked || n.Approved) && os.Remove(n.path) == nil
		case id != "":
		case !n.Approved || found != nil && found.Tool != n.Tool:
			return false
		case found == nil || n.age < found.age:
			found = &n
		}
	}
	return found != nil && found.age < unnamedLife && os.Remove(found.path) == nil
}

// notes returns those with a digest whose tool may be the server's one of this name.
func (f Folder) notes(digest, tool string) (notes []note) {
	entries, _ := os.ReadDir(string(f)) // With no hook there is no folder.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), digest) {
			continue
		}
		n := note{path: filepath.Join(string(f), entry.Name())}
		text, unread := os.ReadFile(n.path)
		info, err := entry.Info()
		if err != nil || unread != nil || json.Unmarshal(text, &n) != nil {
			return nil // It may be of any tool.
		}
		n.age = time.Since(info.ModTime())
		if n.age < life && names(n.Tool, tool) {
			notes = append(notes, n)
		}
	}
	return notes
}

// names reports whether a host's name for a tool, such as mcp__notes__save, notes-save or MCP:save, ends in a server's own.
func names(hosts, own string) bool {
	plain := strings.NewReplacer(".", "_", "/", "_", ":", "_", "-", "_") // Hosts differ in which of these they replace.
	separator := "_"
	if strings.HasPrefix(hosts, "mcp__") {
		separator = "__"
	}
	return strings.HasSuffix(plain.Replace(hosts), separator+plain.Replace(own))
}

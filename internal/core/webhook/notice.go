// Package webhook tells other systems of what needs people: holds, proposals, freezes and a failed check
// of the log. A notice is queued in the transaction that it tells of, and delivered at least once.
package webhook

import (
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/store"
)

// The types of notice.
const (
	Requested      = "approval.requested"
	Approved       = "approval.approved"
	Rejected       = "approval.rejected"
	Expiring       = "approval.expiring"
	Proposed       = "change.proposed"
	ChangeApproved = "change.approved"
	ChangeRejected = "change.rejected"
	Frozen         = "agent.frozen"
	Unfrozen       = "agent.unfrozen"
	CheckFailed    = "log.check_failed"
)

var types = []string{Requested, Approved, Rejected, Expiring, Proposed, ChangeApproved, ChangeRejected, Frozen, Unfrozen, CheckFailed}

// patience is how long a notice is retried, and a webhook that no server runs is queued for.
const patience = 3 * 24 * time.Hour

// A notice holds no argument, and no reason either, since one may name a key that the model wrote.
type notice struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      details   `json:"data"`
}

type details struct {
	ApprovalID string                `json:"approvalId,omitzero"`
	Status     intent.ApprovalStatus `json:"status,omitzero"`
	Agent      string                `json:"agent,omitzero"`
	Tool       string                `json:"tool,omitzero"`
	Requires   []intent.Requirement  `json:"requires,omitzero"`
	Expires    time.Time             `json:"expires,omitzero"`
	ChangeID   string                `json:"changeId,omitzero"`
	Kind       intent.ChangeKind     `json:"kind,omitzero"`
	Name       string                `json:"name,omitzero"`
	Version    string                `json:"version,omitzero"`
	By         string                `json:"by,omitzero"`
	OnBehalfOf string                `json:"onBehalfOf,omitzero"`
	Record     int64                 `json:"record"`
	// URL is set by the server that sends the notice, since the process that queued it may know of no console.
	URL string `json:"url,omitzero"`
}

// Queue adds a notice of a request, as caused by a record.
func Queue(tx *store.Tx, now time.Time, record int64, event string, a intent.Approval) error {
	d := details{
		ApprovalID: a.ID, Status: a.Status, Agent: a.Agent, Tool: a.Tool, Expires: a.Expires, Record: record,
		Requires: append([]intent.Requirement{}, a.Requires...),
	}
	if event == Approved || event == Rejected {
		d.By = a.Answers[len(a.Answers)-1].By
	}
	return notice{event, now, d}.queue(tx)
}

// Announce appends the record of a freeze, an unfreeze, a proposal or its answer, adds a notice of it, and returns its seq.
func Announce(b *access.Batch, r audit.Record) (int64, error) {
	seq, err := b.Append(r, nil)
	if err != nil {
		return 0, err
	}
	event := map[audit.Type]string{
		audit.Freeze: Frozen, audit.Unfreeze: Unfrozen, audit.Proposal: Proposed, audit.ChangeAnswer: ChangeApproved,
	}[r.Type]
	if r.Verdict == intent.Reject {
		event = ChangeRejected
	}
	d := details{
		Agent: r.Agent, ChangeID: r.Change, Kind: r.Kind, Name: r.Name, Version: r.Version, By: r.By, OnBehalfOf: r.OnBehalfOf, Record: seq,
	}
	return seq, notice{event, b.Clock, d}.queue(b.Store)
}

// QueueFailedCheck adds a notice that the log is broken at a record.
func QueueFailedCheck(tx *store.Tx, record int64) error {
	return notice{CheckFailed, tx.Now.UTC(), details{Record: record}}.queue(tx)
}

// queue adds n for every webhook that wants it.
func (n notice) queue(tx *store.Tx) error {
	webhooks, err := tx.Webhooks(n.Timestamp.Add(-patience).UnixMicro())
	if webhooks == nil {
		return err
	}
	body, err := json.Marshal(n)
	if err != nil {
		return err
	}
	// The row for record 0 is a webhook's pause.
	row := store.Notice{Record: max(1, n.Data.Record), Type: n.Type, Body: string(body)}
	if n.Data.ApprovalID != "" { // The others share a turn, so that none waits behind the agent that it is about.
		row.Agent = n.Data.Agent
	}
	for _, w := range webhooks {
		if !filter(w.Filter).passes(n) {
			continue
		}
		if err := tx.Notify(w.ID, n.Timestamp.UnixMicro(), row); err != nil {
			return err
		}
	}
	return nil
}

// DropAsking deletes the notices that ask people to answer an agent's requests.
func DropAsking(tx *store.Tx, agent string) error {
	return cmp.Or(tx.DropNotices(agent, Requested), tx.DropNotices(agent, Expiring))
}

// id is the same for each attempt, and for no other notice.
func (n notice) id() string {
	if n.Data.ApprovalID != "" && n.Type != Expiring {
		return fmt.Sprintf("%s_%d", n.Data.ApprovalID, n.Data.Record)
	}
	return fmt.Sprintf("%s_%d_%d", cmp.Or(n.Data.ApprovalID, n.Data.ChangeID, "log"), n.Data.Record, n.Timestamp.UnixMicro())
}

// page is where in the console a person acts on n.
func (n notice) page() string {
	switch {
	case n.Data.ApprovalID != "":
		return "/console/requests/" + n.Data.ApprovalID
	case n.Data.ChangeID != "":
		return "/console/changes/" + n.Data.ChangeID
	case n.Type == CheckFailed:
		return "/console/activity"
	}
	return "/console/agents"
}

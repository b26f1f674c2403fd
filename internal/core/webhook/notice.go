// Package webhook tells other systems of holds and answers. A notice is queued in the
// transaction that it tells of, and delivered at least once.
package webhook

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/state/store"
)

// The events.
const (
	Requested = "approval.requested"
	Approved  = "approval.approved"
	Rejected  = "approval.rejected"
)

// patience is how long a notice is retried, and a webhook that no server runs is queued for.
const patience = 3 * 24 * time.Hour

// A notice holds no argument, and no reason either, since one may name a key that the model wrote.
type notice struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      details   `json:"data"`
}

type details struct {
	ApprovalID string                `json:"approvalId"`
	Status     intent.ApprovalStatus `json:"status"`
	Agent      string                `json:"agent"`
	Tool       string                `json:"tool"`
	Requires   []intent.Requirement  `json:"requires"`
	Expires    time.Time             `json:"expires"`
	By         string                `json:"by,omitzero"`
	Record     int64                 `json:"record"`
}

// Queue adds a notice, about a record of this transaction, for every webhook.
func Queue(tx *store.Tx, now time.Time, record int64, event string, a intent.Approval) error {
	n := notice{event, now, details{a.ID, a.Status, a.Agent, a.Tool, a.Requires, a.Expires, "", record}}
	if event != Requested {
		n.Data.By = a.Answers[len(a.Answers)-1].By
	}
	body, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return tx.Notify(record, string(body), now.Add(-patience).UnixMicro())
}

// slackText keeps a name from being read as a mention, a link or markup.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")

func (n notice) slack() ([]byte, error) {
	code := func(text string) string { return "`" + slackText.Replace(text) + "`" }
	d := n.Data
	text := fmt.Sprintf("%s wants to call %s, which needs %s. Review it with %s.",
		code(d.Agent), code(d.Tool), code(guard.Approvers(d.Requires)), code("bridle approvals show "+d.ApprovalID))
	if n.Type != Requested {
		text = fmt.Sprintf("%s %s the call of %s by %s. Request %s is now %s.",
			code(d.By), strings.TrimPrefix(n.Type, "approval."), code(d.Tool), code(d.Agent), code(d.ApprovalID), d.Status)
	}
	return json.Marshal(map[string]string{"text": text})
}

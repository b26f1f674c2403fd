// Package audit holds the format of Bridle's log, and a verifier that needs nothing but
// an export and a public key. The format is described in docs/audit.md.
package audit

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/proof/chain"
)

// ErrVersion reports a record in a format newer than this package reads.
var ErrVersion = chain.ErrVersion

// A Type says what a record is about. Later versions may add types.
type Type string

// The types of record.
const (
	// Genesis is record 0, which fixes the log's id and public key.
	Genesis  Type = "genesis"
	Decision Type = "decision"
	// Outcome says how the call released by record About ended.
	Outcome Type = "outcome"
	// Approval is an answer to the hold in record About.
	Approval Type = "approval"
	Freeze   Type = "freeze"
	Unfreeze Type = "unfreeze"
	// Prune says that the calls of all records before Before were erased, but for those Kept, and so were those in Erased.
	Prune Type = "prune"
	// Erase says that what was stored of one user or session was erased, with the calls in Erased. It does not say whose.
	Erase Type = "erase"
	// Retention has, as its Content, how long calls are kept from then on.
	Retention Type = "retention"
	// HoldPlaced and HoldLifted are about the legal hold in Name. They do not say whom it covers.
	HoldPlaced Type = "hold_placed"
	HoldLifted Type = "hold_lifted"
	// Invitation says that a link was made, by which the person in Name can enrol a passkey.
	Invitation Type = "invitation"
	// KeyAdded and KeyRevoked are about an Identity's API keys and passkeys. With no KeyID, all of it is revoked.
	KeyAdded   Type = "key_added"
	KeyRevoked Type = "key_revoked"
	// Rotation hands the log to a new Key. Its Signature is by the old key and the new.
	Rotation Type = "rotation"
	// Restored says that the store came from a backup, and voids every open approval.
	Restored Type = "restored"
	// Proposal holds a Change's Content, and ChangeAnswer an admin's signed verdict on the one in record About.
	Proposal     Type = "proposal"
	ChangeAnswer Type = "change_answer"
	// Mismatch says that a server started beside policy files that are not what was approved.
	Mismatch Type = "mismatch"
	// Run is the end of a task's run or, with About, a person's answer to one that was escalated.
	Run Type = "run"
	// ToolsPinned says that the source in Name offered tools that were new to an agent, and
	// ToolChanged that it offered one with another definition, which lies beside the log as a call does.
	ToolsPinned Type = "tools_pinned"
	ToolChanged Type = "tool_changed"
	// ToolsUnpinned says that an agent's pins for the source in Name, or with none for all, were forgotten.
	ToolsUnpinned Type = "tools_unpinned"
	// Quota says that an agent is past a limit on what is stored for it Until a time, or with none that it no longer is.
	Quota Type = "quota"
	// Result says that a tool's result was masked or, with the action block, withheld. It has nothing of the text.
	Result Type = "result"
)

// A Record is one entry of the log. It holds no argument's value and no result.
type Record struct {
	// V is the version of the format, and Seq the record's place in the log, from 0.
	V    int       `json:"v"`
	Seq  int64     `json:"seq"`
	Time time.Time `json:"time"`
	// Prev is the RFC 6962 leaf hash of the record before, in base64.
	Prev string `json:"prev,omitzero"`
	Type Type   `json:"type"`

	// Log and Key are the log's id and public key.
	Log string `json:"log,omitzero"`
	Key string `json:"key,omitzero"`

	// These are as in the intent and its decision.
	Agent     string               `json:"agent,omitzero"`
	Tool      string               `json:"tool,omitzero"`
	Action    intent.Action        `json:"action,omitzero"`
	WouldHave intent.Action        `json:"wouldHave,omitzero"`
	Code      string               `json:"code,omitzero"`
	Reasons   []string             `json:"reasons,omitempty"`
	Rules     []string             `json:"rules,omitempty"`
	Requires  []intent.Requirement `json:"requires,omitempty"`
	Score     int                  `json:"score,omitzero"`
	// Findings lists each kind found, as in "pii:card".
	Findings []string `json:"findings,omitempty"`
	// Policy is the digest of the policy that decided.
	Policy string `json:"policy,omitzero"`
	// ActionPolicies lists those that the call was put to, as name@version.
	ActionPolicies []string `json:"actionPolicies,omitempty"`
	// Changes lists the records that put the call's policies and connector in effect.
	Changes []int64 `json:"changes,omitempty"`
	// Ungoverned says that the policy came from a file or a program, with no second signature.
	Ungoverned bool `json:"ungoverned,omitzero"`
	// Executed says that a release goes to a connector, so that its outcome is the server's to report.
	Executed bool `json:"executed,omitzero"`
	// Call is the salted digest of the call, which lies beside the log.
	Call string `json:"call,omitzero"`
	// Omitted, in place of Call, is the size of a call that did not run, and that its agent's quota had no room for.
	// For a changed tool it is that of a definition which is too long to show.
	Omitted int `json:"omitted,omitzero"`
	// ApprovalID is the request that a hold queued or joined, or that was answered or spent.
	ApprovalID string `json:"approvalId,omitzero"`
	// Approvals lists the records of the approvals that released a held call.
	Approvals []int64 `json:"approvals,omitempty"`

	// About is the decision that an outcome or an approval belongs to.
	About   int64          `json:"about,omitzero"`
	Outcome intent.Outcome `json:"outcome,omitzero"`
	// Unsigned marks an approval that a program's callback gave.
	Unsigned bool `json:"unsigned,omitzero"`

	// By is who did it. It is empty for whoever holds the log's key.
	By string `json:"by,omitzero"`
	// OnBehalfOf is the person whom a proposal names as being behind it.
	OnBehalfOf string         `json:"onBehalfOf,omitzero"`
	Verdict    intent.Verdict `json:"verdict,omitzero"`
	// Statement and Signature are as in intent.Signed.
	Statement string `json:"statement,omitzero"`
	Signature string `json:"signature,omitzero"`

	// Identity and KeyID are whose key was added or revoked, and which. In a decision or a proposal, KeyID is the key that asked.
	Identity *intent.Identity `json:"identity,omitzero"`
	KeyID    string           `json:"keyId,omitzero"`

	// These are as in intent.Change. Content and Evidence are canonical JSON.
	Change   string            `json:"change,omitzero"`
	Kind     intent.ChangeKind `json:"kind,omitzero"`
	Name     string            `json:"name,omitzero"`
	Version  string            `json:"version,omitzero"`
	Hash     string            `json:"hash,omitzero"`
	Content  string            `json:"content,omitzero"`
	Evidence string            `json:"evidence,omitzero"`

	// These are as in intent.Run.
	Status  intent.RunStatus `json:"status,omitzero"`
	Repairs int              `json:"repairs,omitzero"`
	Usage   intent.Usage     `json:"usage,omitzero"`

	// Before is a prune's: the seq below which calls were erased.
	Before int64 `json:"before,omitzero"`
	// Kept lists the records whose calls a prune passed over. Erased lists those whose calls are gone, where no Before says so.
	Kept   []int64 `json:"kept,omitempty"`
	Erased []int64 `json:"erased,omitempty"`
	// Until is a quota's: when its period ends.
	Until time.Time `json:"until,omitzero"`

	// Raw is the record as it is stored and hashed.
	Raw []byte `json:"-"`
}

// Parse reads one record, and keeps raw as its Raw. It verifies nothing.
func Parse(raw []byte) (Record, error) {
	r := Record{Raw: raw}
	err := json.Unmarshal(raw, &r)
	switch {
	case r.V > chain.Version:
		return Record{}, fmt.Errorf("%w (version %d)", ErrVersion, r.V)
	case err != nil || r.V < 1 || r.Type == "":
		return Record{}, errors.New("it is not a well-formed record")
	}
	return r, nil
}

// A Query selects records. The zero Query selects them all, oldest first.
type Query struct {
	Type   Type
	Action intent.Action
	// Agent and Tool are globs, and ignore case.
	Agent, Tool string
	// User and Session select the decisions whose calls have exactly these, and have not been pruned.
	User, Session string
	// Since is the earliest time, and Until is past the latest.
	Since, Until time.Time
	// From is the least seq, and To, if not 0, is past the greatest.
	From, To int64
	// Newest reverses the order.
	Newest bool
}

// After returns the query for what follows, in q's order, the record with this seq.
func (q Query) After(seq int64) Query {
	switch {
	case !q.Newest:
		q.From = max(q.From, seq+1)
	case seq <= 0:
		q.From, q.To = 1, 1 // Nothing is older than record 0.
	case q.To == 0 || seq < q.To:
		q.To = seq
	}
	return q
}

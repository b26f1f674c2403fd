package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/apikey"
	"github.com/bridle/bridle/internal/rules/call"
)

// Approvals yields the requests with a status, or with "" all, whose record is past after.
func (c *Client) Approvals(ctx context.Context, status intent.ApprovalStatus, after int64) iter.Seq2[intent.Approval, error] {
	return pages(ctx, c, "/approvals?status="+url.QueryEscape(string(status)), after,
		func(p wire.Approvals) ([]intent.Approval, *int64) { return p.Approvals, p.Next })
}

// Approval returns a request with its call.
func (c *Client) Approval(ctx context.Context, id string) (intent.Approval, error) {
	a, err := get[intent.Approval](ctx, c, "/approvals/"+url.PathEscape(id))
	if err == nil && a.ID != id {
		return intent.Approval{}, fmt.Errorf("server %s answered with another request", c.config.Server)
	}
	return a, err
}

// Answer sends a signed verdict.
func (c *Client) Answer(ctx context.Context, id string, verdict intent.Verdict, signed intent.Signed) (intent.Approval, error) {
	return post[intent.Approval](ctx, c, "/approvals/"+url.PathEscape(id)+"/"+url.PathEscape(string(verdict)), signed)
}

// Freeze blocks every later call of the agents that a glob matches.
func (c *Client) Freeze(ctx context.Context, agent, reason string) error {
	return tell(ctx, c, "/agents/"+url.PathEscape(agent)+"/freeze", wire.Note{Reason: reason})
}

// Unfreeze lifts a freeze.
func (c *Client) Unfreeze(ctx context.Context, agent, reason string) error {
	return tell(ctx, c, "/agents/"+url.PathEscape(agent)+"/unfreeze", wire.Note{Reason: reason})
}

// Unpin forgets an agent's pins for a source, or with "" for all.
func (c *Client) Unpin(ctx context.Context, agent, source, reason string) error {
	return tell(ctx, c, "/agents/"+url.PathEscape(agent)+"/unpin", wire.Unpinning{Source: source, Reason: reason})
}

// Snapshot returns the state of the server's store.
func (c *Client) Snapshot(ctx context.Context) (intent.Snapshot, error) {
	return get[intent.Snapshot](ctx, c, "/status")
}

// Identities lists who holds keys.
func (c *Client) Identities(ctx context.Context) ([]intent.Identity, error) {
	all, err := get[wire.Identities](ctx, c, "/identities")
	return all.Identities, err
}

// AddKey issues an API key.
func (c *Client) AddKey(ctx context.Context, who intent.Identity) (apikey.Credential, error) {
	return post[apikey.Credential](ctx, c, "/identities", who)
}

// Revoke ends one API key or, with no id, the identity.
func (c *Client) Revoke(ctx context.Context, name, keyID string) error {
	return tell(ctx, c, "/identities/"+url.PathEscape(name)+"/revoke", wire.Revocation{KeyID: keyID})
}

// InEffect describes the policies in effect.
func (c *Client) InEffect(ctx context.Context, action string) ([]intent.PolicyInfo, error) {
	all, err := get[wire.Policies](ctx, c, "/policies/in-effect?action="+url.QueryEscape(action))
	return all.Policies, err
}

// Propose asks for a change.
func (c *Client) Propose(ctx context.Context, p intent.Proposal) (intent.Change, error) {
	return post[intent.Change](ctx, c, "/changes", p)
}

// Change returns a change with its content.
func (c *Client) Change(ctx context.Context, id string) (intent.Change, error) {
	change, err := get[intent.Change](ctx, c, "/changes/"+url.PathEscape(id))
	if err == nil && change.ID != id {
		return intent.Change{}, fmt.Errorf("server %s answered with another change", c.config.Server)
	}
	return change, err
}

// Changes yields the changes with a status, or with "" all, whose record is past after.
func (c *Client) Changes(ctx context.Context, status intent.ChangeStatus, after int64) iter.Seq2[intent.Change, error] {
	// Pages are short, since each change comes with its content.
	return pages(ctx, c, "/changes?limit=10&status="+url.QueryEscape(string(status)), after,
		func(p wire.Changes) ([]intent.Change, *int64) { return p.Changes, p.Next })
}

// AnswerChange sends a signed verdict.
func (c *Client) AnswerChange(ctx context.Context, id string, verdict intent.Verdict, signed intent.Signed) (intent.Change, error) {
	return post[intent.Change](ctx, c, "/changes/"+url.PathEscape(id)+"/"+url.PathEscape(string(verdict)), signed)
}

func encodeQuery(q audit.Query) string {
	values := selection(q)
	maps.Copy(values, url.Values{
		"type": {string(q.Type)}, "action": {string(q.Action)}, "tool": {q.Tool}, "limit": {"500"},
		"from": {fmt.Sprint(max(q.From, 0))}, "to": {fmt.Sprint(max(q.To, 0))}, "newest": {strconv.FormatBool(q.Newest)},
	})
	for name, text := range map[string]string{"user": q.User, "session": q.Session} {
		if text != "" { // A server of the first release knows neither.
			values.Set(name, text)
		}
	}
	return values.Encode()
}

func selection(q audit.Query) url.Values {
	values := url.Values{"agent": {q.Agent}}
	for name, t := range map[string]time.Time{"since": q.Since, "until": q.Until} {
		if !t.IsZero() {
			values.Set(name, t.Format(time.RFC3339Nano))
		}
	}
	return values
}

// Records yields the records that q selects. It ends after an error.
func (c *Client) Records(ctx context.Context, q audit.Query) iter.Seq2[audit.Record, error] {
	return func(yield func(audit.Record, error) bool) {
		for q := q; ; {
			page, err := get[wire.Records](ctx, c, "/audit/records?"+encodeQuery(q))
			if err != nil {
				yield(audit.Record{}, err)
				return
			}
			for _, raw := range page.Records {
				if r, err := audit.Parse(raw); !yield(r, err) || err != nil {
					return
				}
			}
			if page.Next == nil {
				return
			}
			q = q.After(*page.Next)
		}
	}
}

// Record returns a record, and its call if it has one that was not pruned.
func (c *Client) Record(ctx context.Context, seq int64) (record, stored []byte, _ error) {
	r, err := get[wire.Record](ctx, c, fmt.Sprint("/audit/records/", seq))
	return r.Record, unlessNull(r.Call), err
}

func unlessNull(v jsontext.Value) []byte {
	if v.Kind() == 'n' {
		return nil
	}
	return v
}

// Decisions implements history.Log, by q's Agent, Since and Until.
func (c *Client) Decisions(ctx context.Context, q audit.Query, yield func(audit.Record, []byte) bool) error {
	body, _, err := c.open(ctx, httpRequest{method: http.MethodGet, path: "/audit/decisions?" + selection(q).Encode()})
	if err != nil {
		return err
	}
	defer body.Close()
	for in := jsontext.NewDecoder(body); ; {
		var line struct {
			Record audit.Record   `json:"record"`
			Call   jsontext.Value `json:"call,omitzero"`
		}
		err := json.UnmarshalDecode(in, &line)
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("server %s: its answer was cut short, or is not Bridle's", c.config.Server)
		}
		if err != nil || !yield(line.Record, unlessNull(line.Call)) {
			return nil
		}
	}
}

// Export writes the whole log, then its checkpoint.
func (c *Client) Export(ctx context.Context, w io.Writer) error {
	export, _, err := c.open(ctx, httpRequest{method: http.MethodGet, path: "/audit/export"})
	if err != nil {
		return err
	}
	defer export.Close()
	_, err = io.Copy(w, export)
	return err
}

// PublicKey returns the key that the server says is its log's.
func (c *Client) PublicKey(ctx context.Context) (string, error) {
	answer, err := get[wire.Key](ctx, c, "/audit/key")
	return answer.Key, err
}

// TrustedKey is "", since a client has no key file.
func (*Client) TrustedKey(context.Context) (string, error) { return "", nil }

// Verify checks the server's export here, so that the result is not the server's own. With
// no key in t it takes the server's word for that.
func (c *Client) Verify(ctx context.Context, t audit.Trust, _ func(int64)) (_ audit.Report, err error) {
	if t.Key == "" {
		if t.Key, err = c.PublicKey(ctx); err != nil {
			return audit.Report{}, err
		}
	}
	export, _, err := c.open(ctx, httpRequest{method: http.MethodGet, path: "/audit/export"})
	if err != nil {
		return audit.Report{}, err
	}
	defer export.Close()
	return audit.Verify(export, t)
}

// Prune erases the calls older than a time, and counts them.
func (c *Client) Prune(ctx context.Context, before time.Time) (int64, error) {
	erased, _, err := postWithin[wire.Count](ctx, c, time.Hour, "/audit/prune", wire.Pruning{Before: before})
	return erased.Count, err
}

// Restored voids every open request, and counts them.
func (c *Client) Restored(ctx context.Context, reason string) (int64, error) {
	voided, err := post[wire.Count](ctx, c, "/audit/restored", wire.Note{Reason: reason})
	return voided.Count, err
}

// Explain says why a decision was made.
func (c *Client) Explain(ctx context.Context, seq int64) (call.Explanation, error) {
	return get[call.Explanation](ctx, c, fmt.Sprint("/audit/explanations/", seq))
}

// Receipt returns the evidence for one decision.
func (c *Client) Receipt(ctx context.Context, seq int64) ([]byte, error) {
	return get[jsontext.Value](ctx, c, fmt.Sprint("/audit/receipts/", seq))
}

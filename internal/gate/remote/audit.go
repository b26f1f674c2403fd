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
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/gate/wire"
)

func encodeQuery(q audit.Query) string {
	values := selection(q)
	maps.Copy(values, url.Values{
		"type": {string(q.Type)}, "action": {string(q.Action)}, "tool": {q.Tool}, "limit": {"500"},
		"from": {fmt.Sprint(max(q.From, 0))}, "to": {fmt.Sprint(max(q.To, 0))}, "newest": {strconv.FormatBool(q.Newest)},
	})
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

// Record returns a record with its call.
func (c *Client) Record(ctx context.Context, seq int64) (wire.Record, error) {
	return get[wire.Record](ctx, c, fmt.Sprint("/audit/records/", seq))
}

// Decisions yields the decisions that q's Agent, Since and Until select, with their calls. It ends after an error.
func (c *Client) Decisions(ctx context.Context, q audit.Query) iter.Seq2[history.Decided, error] {
	return func(yield func(history.Decided, error) bool) {
		body, _, err := c.open(ctx, http.MethodGet, "/audit/decisions?"+selection(q).Encode(), nil)
		if err != nil {
			yield(history.Decided{}, err)
			return
		}
		defer body.Close()
		for in := jsontext.NewDecoder(body); ; {
			var line struct {
				Record audit.Record   `json:"record"`
				Call   jsontext.Value `json:"call,omitzero"`
			}
			if err = json.UnmarshalDecode(in, &line); errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				yield(history.Decided{}, fmt.Errorf("server %s: its answer was cut short, or is not Bridle's", c.config.Server))
				return
			}
			if line.Call.Kind() == 'n' {
				line.Call = nil
			}
			if !yield(history.Decided{Record: line.Record, Call: line.Call}, nil) {
				return
			}
		}
	}
}

// Export writes the whole log, then its checkpoint.
func (c *Client) Export(ctx context.Context, w io.Writer) error {
	export, _, err := c.open(ctx, http.MethodGet, "/audit/export", nil)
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

// Verify checks the server's export here, so that the verdict is not the server's own. With
// no key in t it takes the server's word for that.
func (c *Client) Verify(ctx context.Context, t audit.Trust, _ func(int64)) (_ audit.Report, err error) {
	if t.Key == "" {
		if t.Key, err = c.PublicKey(ctx); err != nil {
			return audit.Report{}, err
		}
	}
	export, _, err := c.open(ctx, http.MethodGet, "/audit/export", nil)
	if err != nil {
		return audit.Report{}, err
	}
	defer export.Close()
	return audit.Verify(export, t)
}

// Prune erases the calls older than a time, and counts them.
func (c *Client) Prune(ctx context.Context, before time.Time) (int64, error) {
	body, err := encode(wire.Pruning{Before: before})
	if err != nil {
		return 0, err
	}
	erased, _, err := exchange[wire.Count](ctx, c, time.Hour, http.MethodPost, "/audit/prune", body)
	return erased.Count, err
}

// Restored voids every open request, and counts them.
func (c *Client) Restored(ctx context.Context, reason string) (int64, error) {
	voided, err := post[wire.Count](ctx, c, "/audit/restored", wire.Note{Reason: reason})
	return voided.Count, err
}

package server

import (
	"bufio"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate/wire"
)

// parameters reads a query, and keeps the latest fault in it.
type parameters struct {
	url.Values
	err error
}

func (p *parameters) fail(name, want string) {
	p.err = refusal.New(intent.CodeBadInput, "query parameter %s must be %s", name, want)
}

func (p *parameters) number(name string, fallback int64) int64 {
	if p.Get(name) == "" {
		return fallback
	}
	n, err := strconv.ParseUint(p.Get(name), 10, 62)
	if err != nil {
		p.fail(name, "a whole number of at least 0")
	}
	return int64(n)
}

func (p *parameters) limit() int {
	n := p.number("limit", 100)
	if n < 1 || n > 1000 {
		p.fail("limit", "from 1 to 1000")
	}
	return int(n)
}

func (p *parameters) time(name string) time.Time {
	t, err := time.Parse(time.RFC3339, p.Get(name))
	if err != nil && p.Get(name) != "" {
		p.fail(name, "a time such as 2026-03-31T09:00:00Z")
	}
	return t
}

func (p *parameters) oneOf(name string, known ...string) string {
	if p.Get(name) != "" && !slices.Contains(known, p.Get(name)) {
		p.fail(name, "one of "+strings.Join(known, ", "))
	}
	return p.Get(name)
}

var recordFilters = []string{"type", "action", "agent", "tool", "since", "until", "from", "to", "newest", "after", "limit"}

func listRecords(x *exchange) (page wire.Records, _ error) {
	p := parameters{Values: x.query}
	q := audit.Query{
		Type: audit.Type(p.oneOf("type", strings.Split(wire.RecordTypes, ",")...)), Action: intent.Action(p.oneOf("action", "allow", "redact", "hold", "block")),
		Agent: p.Get("agent"), Tool: p.Get("tool"), Since: p.time("since"), Until: p.time("until"),
		From: p.number("from", 0), To: p.number("to", 0), Newest: p.oneOf("newest", "true", "false") == "true",
	}
	if last := p.number("after", -1); last >= 0 {
		q = q.After(last)
	}
	limit, last := p.limit(), int64(0)
	if p.err != nil {
		return page, p.err
	}
	for r, err := range x.as.Records(x.Context(), q) {
		if err != nil {
			return page, err
		}
		if len(page.Records) == limit {
			page.Next = &last
			break
		}
		page.Records, last = append(page.Records, r.Raw), r.Seq
	}
	return page, nil
}

func (x *exchange) seq() (int64, error) {
	seq, err := strconv.ParseInt(x.PathValue("seq"), 10, 62)
	if err != nil {
		return 0, refusal.New(intent.CodeBadInput, "seq must be a whole number")
	}
	return seq, nil
}

func getRecord(x *exchange) (wire.Record, error) {
	seq, err := x.seq()
	if err != nil {
		return wire.Record{}, err
	}
	record, stored, err := x.as.Record(x.Context(), seq)
	return wire.Record{Record: record, Call: stored}, err
}

func getReceipt(x *exchange) (jsontext.Value, error) {
	seq, err := x.seq()
	if err != nil {
		return nil, err
	}
	return x.as.Receipt(x.Context(), seq)
}

func checkpoint(x *exchange) (wire.Checkpoint, error) {
	s, err := x.as.Snapshot(x.Context())
	return wire.Checkpoint{Checkpoint: s.Checkpoint}, err
}

func publicKey(x *exchange) (wire.Key, error) {
	key, err := x.as.PublicKey(x.Context())
	return wire.Key{Key: key}, err
}

func export(x *exchange) error { return x.as.Export(x.Context(), stream{x}) }

func decisions(x *exchange) error {
	p := parameters{Values: x.query}
	q := audit.Query{Agent: p.Get("agent"), Since: p.time("since"), Until: p.time("until")}
	if p.err != nil {
		return p.err
	}
	out := bufio.NewWriterSize(stream{x}, 64<<10)
	err := x.as.Decisions(x.Context(), q, func(r audit.Record, stored []byte) bool {
		if r.Raw == nil {
			r.Raw = fmt.Appendf(nil, `{"seq":%d}`, r.Seq)
		}
		if stored == nil {
			stored = []byte("null")
		}
		_, err := fmt.Fprintf(out, "{\"record\":%s,\"call\":%s}\n", r.Raw, stored)
		return err == nil // Flush returns it again.
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// A stream is a response of any length, which a client may take as long as it keeps reading.
type stream struct{ *exchange }

func (s stream) Write(p []byte) (int, error) {
	_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(ioTimeout))
	if s.status == 0 {
		s.start(http.StatusOK, "application/jsonl")
	}
	return s.w.Write(p)
}

func prune(x *exchange, in wire.Pruning) (wire.Count, error) {
	if in.Before.IsZero() {
		return wire.Count{}, refusal.New(intent.CodeBadInput, "before is missing; give a time such as 2026-03-31T09:00:00Z")
	}
	_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(time.Hour))
	erased, err := x.as.Prune(x.Context(), in.Before)
	return wire.Count{Count: erased}, err
}

func restored(x *exchange, in wire.Note) (wire.Count, error) {
	voided, err := x.as.Restored(x.Context(), in.Reason)
	return wire.Count{Count: voided}, err
}

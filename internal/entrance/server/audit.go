package server

import (
	"bufio"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/rules/call"
)

var recordFilters = []string{"type", "action", "agent", "tool", "user",
	"session", "since", "until", "from", "to", "newest", "after", "limit"}

func listRecords(x *exchange) (wire.Records, error) {
	p := parameters{Values: x.query}
	q := audit.Query{
		Type:   audit.Type(p.oneOf("type", strings.Split(wire.RecordTypes, ",")...)),
		Action: intent.Action(p.oneOf("action", "allow", "redact", "hold", "block")),
		Agent:  p.Get("agent"), Tool: p.Get("tool"), User: p.Get("user"), Session: p.Get("session"),
		Since: p.time("since"), Until: p.time("until"),
		From: p.number("from", 0), To: p.number("to", 0), Newest: p.oneOf("newest", "true", "false") == "true",
	}
	if last := p.number("after", -1); last >= 0 {
		q = q.After(last)
	}
	limit := p.limit()
	if p.err != nil {
		return wire.Records{}, p.err
	}
	items, next, err := page(x.as.Records(x.Context(), q), limit,
		func(r audit.Record) (jsontext.Value, int64, bool) { return r.Raw, r.Seq, true })
	return wire.Records{Records: items, Next: next}, err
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
	s.allowTime(ioTimeout)
	if s.status == 0 {
		s.start(http.StatusOK, "application/jsonl")
	}
	return s.w.Write(p)
}

func prune(x *exchange, in wire.Pruning) (wire.Count, error) {
	if in.Before.IsZero() {
		return wire.Count{}, refusal.New(intent.CodeBadInput, "before is missing; give a time such as 2026-03-31T09:00:00Z")
	}
	x.allowTime(time.Hour)
	erased, err := x.as.Prune(x.Context(), in.Before)
	return wire.Count{Count: erased}, err
}

func erase(x *exchange, in call.Erasure) (call.Erased, error) {
	x.allowTime(time.Hour)
	return x.as.Erase(x.Context(), in)
}

func keeping(x *exchange) (call.Keeping, error) { return x.as.Keeping(x.Context()) }

func unpin(x *exchange, in wire.Unpinning) (wire.Done, error) {
	return done(x.as.Unpin(x.Context(), x.PathValue("name"), in.Source, in.Reason))
}

func restored(x *exchange, in wire.Note) (wire.Count, error) {
	voided, err := x.as.Restored(x.Context(), in.Reason)
	return wire.Count{Count: voided}, err
}

package compat_test

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/state/store"
	"github.com/bridle/bridle/internal/testkit"
)

// contents is what the engine shows of a store, beside its export.
type contents struct {
	Snapshot   intent.Snapshot     `json:"snapshot"`
	Identities []intent.Identity   `json:"identities"`
	InEffect   []intent.PolicyInfo `json:"inEffect"`
	Changes    []intent.Change     `json:"changes"`
	Approvals  []intent.Approval   `json:"approvals"`
	Runs       []intent.Run        `json:"runs"`
	// Calls are by seq. Tallies are by minute, and Notices by record.
	Calls   map[int64]string `json:"calls"`
	Tallies []string         `json:"tallies"`
	Notices map[int64]string `json:"notices"`
}

func (s *site) contents() []byte {
	ctx := s.Context()
	c := contents{
		Snapshot: must(s.e.Snapshot(ctx)), Identities: must(s.e.Identities(ctx)), InEffect: must(s.e.InEffect(ctx, "")),
		Calls: map[int64]string{}, Notices: s.notices(),
	}
	c.Snapshot.Store = ""
	for change, err := range s.e.Changes(ctx, "", 0) {
		c.Changes = append(c.Changes, must(s.e.Change(ctx, must(change, err).ID)))
	}
	for request, err := range s.e.Approvals(ctx, "", 0) {
		c.Approvals = append(c.Approvals, must(s.e.Approval(ctx, must(request, err).ID)))
	}
	for r, err := range s.e.Records(ctx, audit.Query{}) {
		if must(r, err).Type == audit.Run {
			c.Runs = append(c.Runs, must(s.e.Run(ctx, fmt.Sprint("run_", r.Seq))))
		}
		if r.Call != "" {
			_, stored, err := s.e.Record(ctx, r.Seq)
			c.Calls[r.Seq] = string(must(stored, err))
		}
		for _, lost := range losses("", parse(s.T, r.Raw), parse(s.T, must(jsonv.Marshal(r)))) {
			s.Errorf("record %d as Go has it: %s", r.Seq, lost)
		}
	}
	since := must(s.e.Now(ctx)).Truncate(time.Minute).Add(-time.Hour)
	for _, n := range must(s.e.Survey(ctx, browse.Search{Query: audit.Query{Since: since, Until: since.Add(5 * time.Minute)}}, time.Minute)).Tallies {
		c.Tallies = append(c.Tallies, fmt.Sprint(n.Allow+n.WouldStop, n.Redact, n.Hold, n.Block))
	}
	return must(jsonv.Marshal(c))
}

// notices takes each from the outbox as a server would, in a write that is undone.
func (s *site) notices() map[int64]string {
	sum := sha256.Sum256([]byte("true" + slackURL))
	all, id := map[int64]string{}, hex.EncodeToString(sum[:16])
	err := must(s.e.Outbox(s.Context())).Write(s.Context(), func(tx *store.Tx) error {
		for n := must(tx.DueNotice(id, 0)); n != nil; n = must(tx.DueNotice(id, 0)) {
			all[n.Record] = n.Body
			testkit.Must(s, tx.DropNotice(id, *n))
		}
		return errors.New("undone")
	})
	if len(all) == 0 {
		s.Errorf("the outbox is empty: %v", err)
	}
	return all
}

// losses lists what old says and now does not. Objects may gain members.
func losses(at string, old, now jsonv.Value) (lost []string) {
	switch {
	case old.Kind == jsonv.Object && now.Kind == jsonv.Object:
		each(old, func(key string, member jsonv.Value) { lost = append(lost, losses(at+"."+key, member, now.Get(key))...) })
	case old.Kind == jsonv.Array && now.Kind == jsonv.Array && len(old.Items()) == len(now.Items()):
		for i, item := range old.Items() {
			lost = append(lost, losses(fmt.Sprint(at, ".", i), item, now.Items()[i])...)
		}
	case old.Kind != now.Kind || !jsonv.Equal(old, now):
		lost = append(lost, fmt.Sprintf("%s was %s, and is %s", at, old.Literal(), now.Literal()))
	}
	return lost
}

func TestLossesAreSeen(t *testing.T) {
	old := parse(t, []byte(`{"a":[{"b":1}],"c":"d"}`))
	for now, want := range map[string]string{
		`{"a":[{"b":1,"new":2}],"c":"d"}`: "", `{"a":[{"b":2}],"c":"d"}`: ".a.0.b", `{"a":[],"c":"d"}`: ".a", `{"a":[{"b":1}]}`: ".c",
	} {
		if got, _, _ := strings.Cut(strings.Join(losses("", old, parse(t, []byte(now))), ""), " "); got != want {
			t.Errorf("%s: got %q, want %q", now, got, want)
		}
	}
}

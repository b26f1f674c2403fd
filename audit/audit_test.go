package audit_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

// A sample is a real export of six records, and the checkpoint at each size from 2 on.
type sample struct {
	lines, checkpoints []string
	key                string
}

func newSample(t testing.TB) (s sample) {
	p, err := guard.Load(guard.Source{Text: strings.NewReader("allow: [{tool: a}]")})
	testkit.Must(t, err)
	e, err := core.Open(t.Context(), core.Config{Policy: p, Data: t.TempDir()})
	testkit.Must(t, err)
	defer func() { testkit.Must(t, e.Close()) }()
	for _, tool := range "ababa" {
		_, err := (gate.Gate{Judge: e}).Guard(t.Context(), intent.Intent{Tool: string(tool)})
		testkit.Must(t, err)
		snapshot, err := e.Snapshot(t.Context())
		testkit.Must(t, err)
		s.checkpoints = append(s.checkpoints, snapshot.Checkpoint)
	}
	var export bytes.Buffer
	testkit.Must(t, e.Export(t.Context(), &export))
	s.lines = slices.Collect(strings.Lines(export.String()))
	s.key, err = e.PublicKey(t.Context())
	testkit.Must(t, err)
	return s
}

func (s sample) verify(t *testing.T, lines []string, since string) audit.Report {
	t.Helper()
	trust := audit.Trust{Key: s.key}
	if since != "" {
		trust.Since = []byte(since)
	}
	report, err := audit.Verify(strings.NewReader(strings.Join(lines, "")), trust)
	testkit.Must(t, err)
	return report
}

func TestAnExportVerifiesHoweverItIsSaved(t *testing.T) {
	s := newSample(t)
	windows := "\ufeff" + strings.ReplaceAll(strings.Join(s.lines, ""), "\n", "\r\n\r\n")
	for _, since := range append(s.checkpoints, "", s.lines[6], strings.ReplaceAll(s.checkpoints[0], "\n", "\r\n")) {
		if report := s.verify(t, []string{windows}, since); !report.OK || report.Records != 6 || report.BrokenAt != nil {
			t.Errorf("since %q: %+v", since, report)
		}
	}
	for _, line := range s.lines[:6] {
		canonical := jsontext.Value(line)
		if testkit.Must(t, canonical.Canonicalize()); string(canonical)+"\n" != line {
			t.Errorf("not canonical: %s", line)
		}
	}
}

func TestEveryChangeToTheRecordsFails(t *testing.T) {
	s := newSample(t)
	for i, line := range s.lines {
		changes := [][]string{slices.Delete(slices.Clone(s.lines), i, i+1), slices.Insert(slices.Clone(s.lines), i, line), s.lines[:i]}
		if i > 0 {
			changes = append(changes, slices.Replace(slices.Clone(s.lines), i-1, i+1, line, s.lines[i-1]))
		}
		if i < 6 {
			changes = append(changes, slices.Concat(s.lines[:i], s.lines[6:]))
			changes = append(changes, slices.Replace(slices.Clone(s.lines), i, i+1, strings.Replace(line, `"v":1`, `"v":2`, 1)))
			for at := range len(line) - 1 {
				changes = append(changes, slices.Replace(slices.Clone(s.lines), i, i+1, line[:at]+string(line[at]^1)+line[at+1:]))
			}
		}
		for _, lines := range changes {
			if s.verify(t, lines, "").OK {
				t.Fatalf("this verified:\n%s", strings.Join(lines, ""))
			}
		}
	}
}

func TestARewrittenChainFails(t *testing.T) {
	s := newSample(t)
	hash := func(line string) string { return tlog.RecordHash([]byte(strings.TrimSpace(line))).String() }
	lines := slices.Clone(s.lines)
	lines[2] = strings.Replace(lines[2], `"block"`, `"allow"`, 1)
	if report := s.verify(t, lines, ""); *report.BrokenAt != 2 {
		t.Errorf("edited: %+v", report)
	}
	for i := 3; i < 6; i++ {
		lines[i] = strings.Replace(lines[i], hash(s.lines[i-1]), hash(lines[i-1]), 1)
	}
	if report := s.verify(t, lines, ""); report.OK || report.Records != 6 {
		t.Errorf("relinked: %+v", report)
	}
	if other := newSample(t); s.verify(t, other.lines, "").OK || s.verify(t, s.lines, other.checkpoints[0]).OK {
		t.Error("another log passed for this one")
	}
}

func TestARollbackShowsAgainstAKeptCheckpoint(t *testing.T) {
	s := newSample(t)
	trailer, _ := jsontext.AppendQuote([]byte(`{"checkpoint":`), s.checkpoints[1])
	older := append(slices.Clone(s.lines[:3]), string(trailer)+"}")
	if !s.verify(t, older, "").OK || s.verify(t, older, s.checkpoints[2]).OK {
		t.Error("an older log must verify alone, and fail against a later checkpoint")
	}
}

func FuzzVerify(f *testing.F) {
	s := newSample(f)
	f.Add(2, s.lines[3])
	f.Fuzz(func(t *testing.T, i int, line string) {
		if i < 0 || i > 5 || strings.Trim(line, "\ufeff \t\r\n") == strings.TrimSpace(s.lines[i]) {
			return
		}
		if s.verify(t, slices.Replace(slices.Clone(s.lines), i, i+1, line+"\n"), "").OK {
			t.Fatalf("record %d could be replaced by %q", i, line)
		}
	})
}

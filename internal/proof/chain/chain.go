// Package chain verifies a log, record by record, with no store and in constant memory.
package chain

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/proof/tree"
)

// Version is the version of the record format.
const Version = 1

// ErrVersion reports a record in a format newer than Version.
var ErrVersion = errors.New("a record is in a newer format; upgrade Bridle to read it")

// CodeClockSet marks a record of the type restored by which an operator set the log's time. No other may be dated before the last.
const CodeClockSet = "clock_set"

// Trust is as audit.Trust.
type Trust struct {
	Key   string
	Since []byte
}

// A Report is as audit.Report.
type Report struct {
	OK       bool
	BrokenAt *int64
	Records  int64
	Reason   string
}

// A link is what every version of a record holds, and all that verifying reads.
type link struct {
	V    int       `json:"v"`
	Seq  int64     `json:"seq"`
	Time time.Time `json:"time"`
	Prev string    `json:"prev"`
	Type string    `json:"type"`
	Code string    `json:"code"`
	Log  string    `json:"log"`
	Key  string    `json:"key"`
	// Signature is read for a rotation.
	Signature string `json:"signature"`
}

// A Verifier checks a log that is fed to it in order, in constant memory.
type Verifier struct {
	// key is the log's key as of the latest record. trusted says that trust.Key has been the log's key at some point.
	key     note.Verifier
	trusted bool
	trust   Trust
	since   tree.Checkpoint
	tree    tree.Tree
	prev    string
	time    time.Time
	newer   bool
	report  Report
}

// NewVerifier fails if the key or the checkpoint in t is malformed.
func NewVerifier(t Trust) (*Verifier, error) {
	t.Key = strings.TrimSpace(t.Key)
	key, err := note.NewVerifier(t.Key)
	if err != nil {
		return nil, errors.New("the key is not a log's public key; use what `bridle audit key` prints")
	}
	v := &Verifier{key: key, trust: t}
	if t.Since != nil {
		v.trust.Since = readCheckpoint(t.Since)
		v.since, err = tree.Parse(v.trust.Since)
		if err != nil {
			return nil, fmt.Errorf("the earlier checkpoint: %w; use what `bridle audit checkpoint` prints", err)
		}
	}
	return v, nil
}

// Add checks the next record, and returns false once the log is known to be broken.
func (v *Verifier) Add(raw []byte) bool {
	seq := v.tree.Size()
	var r link
	err := json.Unmarshal(raw, &r)
	v.newer = v.newer || r.V > Version
	switch {
	case v.report.BrokenAt != nil:
	case err != nil || r.V < 1 || r.Type == "":
		v.fail(seq, "record %d is not a well-formed record", seq)
	case r.Seq != seq:
		v.fail(seq, "record %d stands where record %d should: records were dropped, added or reordered", r.Seq, seq)
	case seq == 0 && (r.Type != "genesis" || r.Prev != "" || !v.adopt(r)):
		v.fail(0, "record 0 does not name this key: the log is another, or was rewritten")
	case r.Prev != v.prev:
		v.fail(seq-1, "record %d does not have the hash that record %d holds of it: one of them was edited", seq-1, seq)
	case r.Type == "rotation" && !v.adopt(r):
		v.fail(seq, "record %d changes the key, and is not signed by both the old key and the new", seq)
	case r.Time.Before(v.time) && (r.Type != "restored" || r.Code != CodeClockSet):
		v.fail(seq, "record %d is dated before the record that it follows", seq)
	default:
		leaf := tlog.RecordHash(raw)
		v.tree.Append(leaf)
		v.prev, v.time = leaf.String(), r.Time
		if v.tree.Size() == v.since.Size {
			v.checkSince()
		}
	}
	return v.report.BrokenAt == nil
}

func (v *Verifier) checkSince() {
	if _, err := tree.Open(v.trust.Since, v.key); err != nil {
		v.fail(0, "the earlier checkpoint is not signed by this log's key")
	} else if v.tree.Root() != v.since.Root {
		v.fail(v.since.Size-1, "the first %d records are not those of the earlier checkpoint: the log was rolled back or rewritten", v.since.Size)
	}
}

// Finish checks that checkpoint signs exactly the records added, and reports on the whole.
// A log that is whole but holds a newer record is ErrVersion, since that may have rules of its own.
func (v *Verifier) Finish(checkpoint []byte) (Report, error) {
	size := v.tree.Size()
	c, err := tree.Open(checkpoint, v.key)
	switch {
	case v.report.BrokenAt != nil:
	case checkpoint == nil:
		v.fail(size, "the log ends with no checkpoint, so its tail may have been cut")
	case !v.trusted:
		v.fail(0, "the log was never signed with this key: it is another, or was rewritten")
	case err != nil:
		v.fail(size, "the checkpoint is not valid: %v", err)
	case c.Size > size:
		v.fail(size, "the checkpoint signs %d records and the log has %d: its tail was cut", c.Size, size)
	case c.Size < size:
		v.fail(c.Size, "the checkpoint signs %d records and the log has %d: records were added", c.Size, size)
	case c.Root != v.tree.Root():
		v.fail(size-1, "the records are not those that the checkpoint signs: the last was edited, or the chain was rewritten")
	case v.since.Size > size:
		v.fail(size, "the earlier checkpoint signs %d records and the log has %d: it was rolled back", v.since.Size, size)
	}
	v.report.OK, v.report.Records = v.report.BrokenAt == nil, size
	if v.report.OK && v.newer {
		return Report{}, ErrVersion
	}
	return v.report, nil
}

// Key returns the log's key as of the latest record.
func (v *Verifier) Key() note.Verifier { return v.key }

func (v *Verifier) fail(seq int64, format string, args ...any) {
	if v.report.BrokenAt == nil {
		v.report.BrokenAt, v.report.Reason = &seq, fmt.Sprintf(format, args...)
	}
}

// readCheckpoint takes a checkpoint as a person may have kept it: as a note or as an
// export's last line, with either line ending.
func readCheckpoint(text []byte) []byte {
	if signed, ok := parseTrailer(bytes.TrimSpace(text)); ok {
		return signed
	}
	return append(bytes.ReplaceAll(bytes.TrimSpace(text), []byte("\r\n"), []byte("\n")), '\n')
}

// maxLine is far above any record that Bridle writes, and bounds a verifier's memory.
const maxLine = 64 << 20

// Verify is audit.Verify.
func Verify(export io.Reader, t Trust) (Report, error) {
	v, err := NewVerifier(t)
	if err != nil {
		return Report{}, err
	}
	var checkpoint []byte
	for line, err := range textio.Lines(export, maxLine) {
		if err != nil {
			return Report{}, err
		}
		if checkpoint != nil {
			v.fail(v.tree.Size(), "line %d follows the checkpoint, which must come last", line.Number)
			break
		}
		if signed, ok := parseTrailer(line.Text); ok {
			checkpoint = signed
		} else if !v.Add(line.Text) {
			break
		}
	}
	return v.Finish(checkpoint)
}

func parseTrailer(line []byte) ([]byte, bool) {
	var trailer struct {
		Checkpoint string `json:"checkpoint"`
	}
	ok := bytes.Contains(line, []byte(`"checkpoint"`)) && json.Unmarshal(line, &trailer, json.RejectUnknownMembers(true)) == nil
	return []byte(trailer.Checkpoint), ok
}

// rotationText ties a new key to one place in one log, by the hash of the record before.
func rotationText(prev, key string) string { return "bridle key rotation\n" + prev + "\n" + key + "\n" }

// SignRotation returns the note by which old hands the log over to next, whose public key is given.
func SignRotation(prev tlog.Hash, public string, old, next note.Signer) (string, error) {
	signed, err := note.Sign(&note.Note{Text: rotationText(prev.String(), public)}, old, next)
	return string(signed), err
}

// adopt makes the key that r names the log's, if r is record 0 or a rotation that both keys signed.
func (v *Verifier) adopt(r link) bool {
	next, err := note.NewVerifier(r.Key)
	if err != nil || next.Name() != v.key.Name() || r.Log != next.Name() {
		return false
	}
	if r.Seq > 0 {
		n, err := note.Open([]byte(r.Signature), note.VerifierList(v.key, next))
		if err != nil || len(n.Sigs) != 2 || n.Text != rotationText(r.Prev, r.Key) {
			return false
		}
	}
	v.key, v.trusted = next, v.trusted || r.Key == v.trust.Key
	return true
}

// Follow returns the log's latest key, given some of its records in order, among which are
// record 0 and every rotation. trusted must be one of the keys on the way.
func Follow(records [][]byte, trusted string) (note.Verifier, error) {
	v, err := NewVerifier(Trust{Key: trusted})
	if err != nil {
		return nil, err
	}
	for i, raw := range records {
		var r link
		if json.Unmarshal(raw, &r) != nil || (i == 0) != (r.Seq == 0) || (i == 0 || r.Type == "rotation") && !v.adopt(r) {
			return nil, errors.New("its records do not show that this key is the log's")
		}
	}
	if !v.trusted {
		return nil, errors.New("its log was never signed with this key")
	}
	return v.key, nil
}

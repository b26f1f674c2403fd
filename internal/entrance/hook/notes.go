package hook

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// notes is a private folder in which one run of the hook leaves word for a later one. A note's
// name is a digest, and it holds at most a number. None releases a call that has not been judged.
type notes string

// noteLife is how long a call's note is kept if no outcome comes, as when the user refuses it.
const noteLife = 7 * 24 * time.Hour

const callNote = "call-"

func (n notes) path(kind string, e *event, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(append(parts, e.host.Name, e.session()), "\x00")))
	return filepath.Join(string(n), kind+hex.EncodeToString(sum[:16]))
}

// call is the note of a call that may run. Where the host gives calls no id, they are known by what they say.
func (n notes) call(e *event, store string, args jsonv.Value) string {
	if id := e.get("tool_use_id"); id != "" {
		return n.path(callNote, e, store, id)
	}
	return n.path(callNote, e, store, e.tool(), string(args.Canonical()))
}

// scheduled is the note of a prompt that the model wrote, for the host to submit later. That may be in another session.
func (n notes) scheduled(prompt string) string {
	sum := sha256.Sum256([]byte(strings.TrimSpace(prompt)))
	return filepath.Join(string(n), callNote+hex.EncodeToString(sum[:16]))
}

// released is the note of the last call that one of a session's hooks let through, and the number that it holds for this one.
// Copilot CLI puts each call to its own hook and to one borrowed from Claude Code, and a second decision would want a second approval.
func (n notes) released(e *event, borrowed bool, flags []string) (path string, number int64) {
	sum := sha256.Sum256(e.fields.Canonical()) // It has the time, to the millisecond.
	path = n.path(callNote, e, append([]string{"released", strconv.FormatBool(borrowed)}, flags...)...)
	return path, int64(binary.BigEndian.Uint64(sum[:]) | 1)
}

// unread is the note of a session that has seen a result which was not reported. It holds the seconds that ran out, or 0.
func (n notes) unread(e *event) string { return n.path("unread-", e) }

func (n notes) write(path string, record int64) error {
	if err := os.MkdirAll(string(n), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, strconv.AppendInt(nil, record, 10), 0o600)
}

// take removes a call's note, and returns its record or else 0.
func take(path string) (int64, error) {
	number, err := os.ReadFile(path)
	if err == nil {
		err = os.Remove(path)
	}
	if err != nil {
		return 0, unlessMissing(err)
	}
	record, _ := strconv.ParseInt(string(number), 10, 64) // A crash can leave a note empty.
	return record, nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// sweep removes the notes of calls that never ended. What it cannot remove does no harm.
func (n notes) sweep() {
	entries, _ := os.ReadDir(string(n))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), callNote) && time.Since(info.ModTime()) > noteLife {
			_ = os.Remove(filepath.Join(string(n), entry.Name()))
		}
	}
}

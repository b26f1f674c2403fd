package chain

import (
	"bytes"
	"io"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/internal/base/textio"
)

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

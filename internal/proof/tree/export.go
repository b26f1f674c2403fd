package tree

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
)

// WriteCheckpoint writes the last line of an export.
func WriteCheckpoint(w io.Writer, checkpoint string) error {
	line, err := json.Marshal(map[string]string{"checkpoint": checkpoint})
	if err == nil {
		// In ASCII, the signature line survives a shell that recodes what it redirects.
		_, err = fmt.Fprintln(w, strings.ReplaceAll(string(line), "—", `\u2014`))
	}
	return err
}

package transcript

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/testkit"
)

// Whatever a file holds, each step is a fault or an event that reads back.
func FuzzRead(f *testing.F) {
	samples, err := txtar.ParseFile("../../../cmd/bridle/testdata/transcripts.txtar")
	testkit.Must(f, err)
	for _, sample := range samples.Files {
		if strings.HasSuffix(sample.Name, ".jsonl") {
			f.Add(sample.Data)
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		file := filepath.Join(t.TempDir(), "a.jsonl")
		testkit.Must(t, os.WriteFile(file, text, 0o600))
		for s := range Read(t.Context(), []string{file}, time.Time{}, intent.Limits{}.OrDefault()) {
			if s.Fault == nil && jsonv.Own(s.Event.Literal()).Get("hook_event_name").Text == "" {
				t.Fatalf("line %d gives %s", s.Line, s.Event.Literal())
			}
		}
	})
}

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bridle/bridle/internal/testkit"
)

func TestLinesRunTogetherWithinTheBound(t *testing.T) {
	const bound = 3
	var running atomic.Int32
	full := make(chan struct{})
	fill := sync.OnceFunc(func() { close(full) })
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if n := running.Add(1); n == bound {
			time.AfterFunc(100*time.Millisecond, fill) // Any run past the bound has this long to show.
		} else if n > bound {
			t.Errorf("%d runs at once", n)
		}
		<-full
		running.Add(-1)
		fmt.Fprint(w, `{"choices":[{"message":{"content":"Hi"}}]}`)
	}))
	defer model.Close()
	defer fill()
	dir := testkit.Folder(t, map[string]string{
		"h.yaml": `{apiVersion: bridle/v1, kind: Harness, metadata: {name: a}, tasks: {say: {prompt: say}},
  models: {provider: openai.chat, default: m, timeout: 30s, base_url: "` + model.URL + `"}}`,
		"prompts/say.md": "Greet.", "in.jsonl": strings.Repeat(`"Hello"`+"\n", 2*bound),
	})
	out := run(t, "run", "say", filepath.Join(dir, "in.jsonl"), "--spec", filepath.Join(dir, "h.yaml"), "--data", t.TempDir(), "--concurrency", fmt.Sprint(bound))
	if !strings.Contains(out, "6 runs: 6 completed") {
		t.Error(out)
	}
}

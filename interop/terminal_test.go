package interop

import (
	"io"
	"regexp"
	"strings"
	"sync"
	"time"
)

// A terminal is one that a program runs in, with a person at it.
type terminal struct {
	*jail
	keys  io.Writer
	mu    sync.Mutex
	drawn strings.Builder
}

// terminal starts a program in one. It ends with the jail.
func (j *jail) terminal(words []string) *terminal {
	line := []string{"stty cols 200 rows 50; exec env"}
	for _, word := range words {
		if word == noRelaunch { // Gemini CLI starts itself again for a person, and the hook must see through that.
			continue
		}
		line = append(line, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	cmd := j.command("script", "--quiet", "--command", strings.Join(line, " "), "/dev/null")
	keys, err := cmd.StdinPipe()
	must(j.T, err)
	t := &terminal{jail: j, keys: keys}
	cmd.Stdout, cmd.Stderr = t, t
	must(j.T, cmd.Start())
	return t
}

func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.drawn.Write(p)
}

// A program may move the cursor in place of a space.
var unseen = regexp.MustCompile(`\x1b\[[0-9;?<>=]*[ -/]*[@-~]|\s`)

func (t *terminal) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return unseen.ReplaceAllString(t.drawn.String(), "")
}

// until waits for something, and shows the end of the screen if it does not come.
func (t *terminal) until(what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); time.Sleep(200 * time.Millisecond) {
		if time.Since(start) > timeLimit {
			text := t.text()
			t.Fatalf("waiting for %s, the terminal shows: %q", what, text[max(0, len(text)-3000):])
		}
	}
}

// await waits until a text has been shown.
func (t *terminal) await(text string) {
	t.Helper()
	t.until(text, func() bool { return strings.Contains(t.text(), unseen.ReplaceAllString(text, "")) })
}

// pressUntil presses a key again and again, since a host ignores one that comes just as its question appears.
func (t *terminal) pressUntil(key string, done <-chan struct{}) {
	t.Helper()
	t.until("the script's end", func() bool {
		select {
		case <-done:
			return true
		case <-time.After(time.Second):
			_, err := io.WriteString(t.keys, key)
			must(t.T, err)
			return false
		}
	})
}

package client

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/proof/permit"
)

// A Gate lets a connector act on what Bridle has released, and on nothing else. It is safe
// for concurrent use.
type Gate struct {
	endpoint string
	logs     []note.Verifier

	mu   sync.Mutex
	used map[permit.Claims]bool
}

// maxRelease is far above the default limit on a call, and bounds what a stranger can send.
const maxRelease = 16 << 20

// NewGate returns the gate of the connector that is registered with exactly this URL. A key is
// the log's, as `bridle audit key` prints it; give two while it is being rotated.
func NewGate(url string, keys ...string) (*Gate, error) {
	g := &Gate{endpoint: url, used: map[permit.Claims]bool{}}
	for _, key := range keys {
		log, err := note.NewVerifier(strings.TrimSpace(key))
		if err != nil {
			return nil, errors.New("a key is not a log's public key; use what `bridle audit key` prints")
		}
		g.logs = append(g.logs, log)
	}
	if g.logs == nil {
		return nil, errors.New("no key is given; use what `bridle audit key` prints")
	}
	return g, nil
}

// Admit reads a request, and returns its call if it has a permit for that call and this
// endpoint, which has not expired and which g has not seen before. A connector with several
// processes should also keep each Release's Record, and refuse a repeat.
func (g *Gate) Admit(r *http.Request) (release intent.Release, _ error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxRelease))
	if err != nil {
		return release, fmt.Errorf("reading the call: %w", err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	claims, err := permit.Check(r.Header.Get(permit.Header), g.logs, g.endpoint, body, now)
	if err != nil {
		return release, err
	}
	maps.DeleteFunc(g.used, func(old permit.Claims, _ bool) bool { return now.After(old.Expires) })
	if g.used[claims] {
		return release, errors.New("the permit has been used")
	}
	g.used[claims] = true
	err = json.Unmarshal(body, &release)
	return release, err
}

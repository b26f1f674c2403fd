package relay

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/entrance/share"
	"github.com/bridle/bridle/internal/gate"
)

// Admit returns the agent that holds an API key and a judge that acts for it, or an *intent.Error.
type Admit func(ctx context.Context, apiKey string) (agent string, _ gate.Judge, _ error)

const (
	// maxRequests bounds those of all agents that a proxy has open.
	maxRequests = 4096
	// recheckEvery is how often the keys of open requests are looked up again.
	recheckEvery = time.Second
)

// A Door admits agents by their keys. It gives each a share of the proxy's requests and bytes, so that none can shut out the others.
type Door struct {
	admit  Admit
	shares *share.Shares
}

// NewDoor returns one for bodies of up to maxBody bytes. Until ctx ends, it ends the open requests of keys that are revoked.
func NewDoor(ctx context.Context, admit Admit, maxBody int) *Door {
	d := &Door{admit, share.New(share.Config{Requests: maxRequests, Body: maxBody})}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(recheckEvery):
			}
			for _, key := range d.shares.Keys() {
				if _, _, err := admit(ctx, key); refusal.Code(err) == intent.CodeUnauthorized {
					d.shares.End(key, err)
				}
			}
		}
	}()
	return d
}

// A Guest is a request that has been admitted. A nil Guest is one that needed no key.
type Guest struct {
	Judge gate.Judge
	// Request is the one to serve. Its context ends if the key is revoked.
	Request *http.Request
	share   *share.Request
	held    int
}

// Enter admits a request, which must then Leave.
func (d *Door) Enter(w http.ResponseWriter, r *http.Request, key string) (*Guest, error) {
	agent, judge, err := d.admit(r.Context(), key)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	place, err := d.shares.Enter(agent, key, func(cause error) {
		cancel(cause)
		_ = http.NewResponseController(w).SetReadDeadline(time.Now()) // A test's connection may have no deadlines.
	})
	if err != nil {
		cancel(err)
		return nil, err
	}
	return &Guest{Judge: judge, Request: r.WithContext(ctx), share: place}, nil
}

// Leave gives back the guest's share.
func (g *Guest) Leave() {
	if g != nil {
		g.share.Leave()
	}
}

// Count has what is read of a body count against the guest's share. Past that, reading fails with the code busy.
func (g *Guest) Count(body io.Reader) io.Reader {
	if g == nil {
		return body
	}
	return g.share.Count(body, &g.held)
}

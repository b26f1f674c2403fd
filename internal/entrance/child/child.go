// Package child is Bridle as the child process of a TypeScript or Python program. It serves the server's routes on its
// standard streams, to its parent alone. The parent is the store's Operator, as a program that uses the Go library is.
package child

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/server"
	"github.com/bridle/bridle/internal/gate/wire"
)

// Config says how to serve.
type Config struct {
	In  io.Reader
	Out io.Writer
	Log *slog.Logger
	// Defaults has the limits, and the store and key file for a parent that names none.
	Defaults core.Config
}

type child struct {
	Config
	channel channel
	opening sync.Mutex
	// server is nil until the parent has opened a store. One that just scans text never does.
	server atomic.Pointer[server.Server]
}

var errNotOpen = refusal.New(intent.CodeUnavailable, "no store is open; POST /open first")

// Serve returns once the parent has closed its stream or has gone.
func Serve(ctx context.Context, config Config) error {
	c := &child{Config: config, channel: channel{out: config.Out}}
	routes := http.NewServeMux()
	routes.Handle("POST /open", route(c.open))
	routes.Handle("POST /scan", route(c.scan))
	routes.Handle("POST /verify", route(c.verify))
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if s := c.server.Load(); s != nil {
			s.ServeHTTP(w, r)
		} else {
			refuse(w, errNotOpen)
		}
	})
	err := c.channel.serve(ctx, config.In, routes)
	if s := c.server.Load(); s != nil {
		err = errors.Join(err, s.Core.Close())
	}
	return err
}

func (c *child) verify(ctx context.Context, _ struct{}) (audit.Report, error) {
	s := c.server.Load()
	if s == nil {
		return audit.Report{}, errNotOpen
	}
	return s.Core.Verify(ctx, audit.Trust{}, nil)
}

// route makes a handler of one of the few operations that a server does not have.
func route[In, Out any](operation func(context.Context, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if json.UnmarshalRead(r.Body, &in, json.RejectUnknownMembers(true)) != nil { // Its message may quote a secret.
			refuse(w, refusal.New(intent.CodeBadInput, "a value has the wrong type, or the client and the binary are of different releases"))
		} else if out, err := operation(r.Context(), in); err != nil {
			refuse(w, err)
		} else {
			reply(w, http.StatusOK, out)
		}
	}
}

// asSettings rewords advice about flags, which the parent does not have.
var asSettings = strings.NewReplacer(
	"--key-file", "the setting keyFile or auditSecret", "--database", "the setting database",
	"--data", "the setting data", "--policies", "the setting policies",
)

func refuse(w http.ResponseWriter, err error) {
	code, detail := refusal.Code(err), asSettings.Replace(strings.ToValidUTF8(err.Error(), "?"))
	reply(w, wire.Statuses[code], wire.Problem{Status: wire.Statuses[code], Code: code, Detail: detail})
}

func reply[Out any](w http.ResponseWriter, status int, out Out) {
	text, _ := jsonv.Marshal(out) // The client refuses an empty answer.
	w.WriteHeader(status)
	_, _ = w.Write(text)
}

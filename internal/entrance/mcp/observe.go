package mcp

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// A sighting is something from the server that a model may read.
type sighting struct {
	// tool and args are what was asked for, if that is known.
	tool          string
	args          jsonv.Value
	body, failure jsonv.Value
}

// from names a result after its tool or, if it is not a tool's, after its method.
func (s *sighting) from(r *request) {
	if s.tool, s.args = r.method(), r.params(); r.method() == methodCall {
		s.tool, s.args = r.tool(), r.args()
	} else if s.args.Kind != jsonv.Object {
		s.args = jsonv.Value{}
	}
}

// framing keys hold a code or base64, unless their value has a space.
var framing = []string{"type", "mimeType", "resultType", "role", "data", "blob", "requestState", "taskId", "status", "cacheScope"}

// texts returns the sighting's prose, and apart from that each piece of structured content.
func (s *sighting) texts() (texts []string) {
	var prose []string
	var visit func(key string, v jsonv.Value)
	visit = func(key string, v jsonv.Value) {
		switch {
		case key == "_meta":
		case key == "structuredContent" && len(texts) == 0:
			texts = append(texts, string(v.Literal()))
		case v.Kind == jsonv.String && (!slices.Contains(framing, key) || strings.Contains(v.Text, " ")):
			prose = append(prose, v.Text)
		case v.Kind == jsonv.Object:
			for i, key := range v.Keys() {
				visit(key, v.Items()[i])
			}
		default:
			for _, item := range v.Items() {
				visit(key, item)
			}
		}
	}
	if s.failure.Kind > jsonv.Null || s.body.Get("isError").Text == "true" {
		prose = append(prose, strings.TrimSpace(provenance.ProseMark))
	}
	visit("", s.body)
	visit("", s.failure)
	if len(prose) > 0 || len(texts) == 0 { // An image alone makes a session untrusted too.
		texts = append(texts, strings.Join(prose, "\n"))
	}
	return texts
}

// observe tells provenance of a sighting. After an error the client must not see it.
func (l *link) observe(ctx context.Context, s sighting) error {
	if !l.gate.Traces() {
		return nil
	}
	var events errgroup.Group
	for _, text := range s.texts() {
		events.Go(func() error {
			return l.gate.Saw(ctx, intent.Event{Kind: intent.Result, Session: l.Session, Tool: s.tool, Args: s.args.Literal(), Text: text})
		})
	}
	return events.Wait()
}

package mcp

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/testkit"
)

func TestAListingShakesHandsAndReadsEveryPage(t *testing.T) {
	cmd, play := played(t)
	listed := make(chan []jsonv.Value)
	go func() {
		tools, _ := ToolsOf(t.Context(), cmd, intent.Limits{}.OrDefault())
		listed <- tools
	}()
	server := play()
	server.hears("initialize")
	server.says("starting up")
	server.says(`{"id":"bridle-1","result":{"protocolVersion":"2025-06-18"}}`)
	server.hears("notifications/initialized")
	server.hears(methodList)
	server.says(`{"id":"bridle-2","result":{"tools":[{"name":"a"},{"name":"no name"}],"nextCursor":"more"}}`)
	server.hears(`"cursor":"more"`)
	server.says(`{"id":"bridle-3","result":{"tools":[{"name":"b"}]}}`)
	contains(t, string(jsonv.NewArray(<-listed).Literal()), `[{"name":"a"},{"name":"b"}]`)
}

func TestAListingNeedsNoHandshake(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), versionKey) && r.Header.Get("Mcp-Protocol-Version") == modernRevision {
			answers(`data: {"id":"bridle-2","result":{"tools":[{"name":"a"}]}}`+"\n\n", "Content-Type: text/event-stream")(w, r)
		} else {
			http.Error(w, "no handshake here", http.StatusBadRequest)
		}
	}))
	defer server.Close()
	upstream, err := NewUpstream(server.URL, "")
	testkit.Must(t, err)
	tools, err := upstream.Tools(t.Context(), intent.Limits{}.OrDefault())
	testkit.Must(t, err)
	contains(t, string(jsonv.NewArray(tools).Literal()), `[{"name":"a"}]`)
}

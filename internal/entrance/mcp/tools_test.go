package mcp

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/entrance/relay"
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
	upstream, err := relay.NewUpstream(server.URL, "", "")
	testkit.Must(t, err)
	tools, err := Tools(t.Context(), upstream, intent.Limits{}.OrDefault())
	testkit.Must(t, err)
	contains(t, string(jsonv.NewArray(tools).Literal()), `[{"name":"a"}]`)
}

func TestAnEmptyCursorIsFollowed(t *testing.T) {
	const first = `{"tools":[{"name":"a"}],"nextCursor":""}`
	// Some servers write an empty cursor for none, and then start again or refuse it.
	for next, want := range map[string]string{
		`"result":{"tools":[{"name":"b"}]}`: `[{"name":"a"},{"name":"b"}]`, `"result":` + first: `[{"name":"a"}]`, `"error":{"code":1}`: `[{"name":"a"}]`,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			asked, answer := jsonv.Own(body), `"result":`+first
			if asked.Get("params").Get("cursor").Kind == jsonv.String {
				answer = next
			}
			answers(`{"id":"`+asked.Get("id").Text+`",`+answer+`}`)(w, r)
		}))
		defer server.Close()
		upstream, err := relay.NewUpstream(server.URL, "", "")
		testkit.Must(t, err)
		tools, err := Tools(t.Context(), upstream, intent.Limits{}.OrDefault())
		testkit.Must(t, err)
		contains(t, string(jsonv.NewArray(tools).Literal()), want)
	}
}

func TestAToolHiddenForItsNameIsWarnedOf(t *testing.T) {
	s, log := newSite(t, policy), new(strings.Builder)
	s.config.Log = slog.New(slog.NewTextHandler(log, nil))
	f := s.gateway(answers(answering(1, `{"tools":[{"name":"read"},{"name":"read"},{"name":"two words"},{"name":"`+testkit.Token()+`"}]}`)))
	contains(t, f.post(200, asking(1, methodList, "{}")), `[{"name":"read"}]`)
	contains(t, log.String(), "two words", "ASCII letters", "earlier tool", "!"+testkit.Token())
}

func TestTheOrderOfASetIsNoChange(t *testing.T) {
	const schema = `{"required":[%s],"properties":{"default":{"enum":[%[1]s],"default":{"enum":[%s]}}}}`
	x := newSite(t, policy).relay()
	list := func(set, data string) {
		relays(x.client, x.server, asking(0, methodList, "{}"))
		relays(x.server, x.client, answering(0, `{"tools":[{"name":"read","inputSchema":`+fmt.Sprintf(schema, set, data)+`}]}`))
	}
	list(`"b","a"`, "1,2")
	list(`"a","b"`, "1,2")
	x.sent(calling(1, "read", "{}"))
	list(`"a","c"`, "1,2")
	x.refused(calling(2, "read", "{}"), "has changed")
	list(`"b","a"`, "2,1")
	x.refused(calling(2, "read", "{}"), "has changed")
	list(`"b","a"`, "1,2")
	x.sent(calling(2, "read", "{}"))
}

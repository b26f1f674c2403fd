package mcp

import (
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

const inputPolicy = `
defaultAction: allow
redact: [{tool: [note, prompts/get]}]
hold:
  - {tool: [book, pay]}
  - {tool: pay, approver: finance}
  - {tool: book, when: 'intent.payload.contains("first")'}
  - {tool: resources/read, when: {uri: {eq: "db:salaries"}}}
block:
  - {tool: [send, book, resources/read, elicitation/create, sampling/createMessage], carrying: secret}
  - {tool: resources/read, when: {uri: {eq: "db:keys"}}, reason: Not those.}
`

// refused requires a message to get an answer from the proxy, and to go no further.
func (t talk) refused(line string, parts ...string) {
	t.client.Helper()
	t.client.says(line)
	t.quiet()
	t.client.hears(parts...)
}

// sent returns what the server gets for a message.
func (t talk) sent(line string, parts ...string) {
	t.client.Helper()
	t.client.says(line)
	t.client.says(telling("notifications/marker", "{}"))
	t.server.hears(append(parts, "!marker")...)
	t.server.hears("marker")
}

func updating(id int, task, text string) string {
	return asking(id, "tasks/update", `{"taskId":"`+task+`","inputResponses":{"q":{"content":{"a":"`+text+`"}}}}`)
}

func TestATasksInputIsJudgedWithItsCall(t *testing.T) {
	s := newSite(t, inputPolicy)
	x := s.relay()
	for _, tool := range []string{"send", "note"} {
		relays(x.client, x.server, calling(1, tool, `{"a":1}`))
		relays(x.server, x.client, answering(1, `{"resultType":"task","taskId":"`+tool+`","status":"input_required"}`))
	}
	x.refused(updating(2, "send", testkit.Token()), `"error"`, "block rule for send")
	x.refused(updating(2, "unknown", testkit.Token()), `"error"`, "did not see")
	x.sent(updating(2, "note", testkit.Token()), "[REDACTED:", `"taskId":"note"`, "!arguments")
	relays(x.client, x.server, updating(3, "send", "yes"))
	relays(x.client, x.server, updating(4, "unknown", "yes"))
	x.refused(asking(5, "Tasks/Update", "{}"), "must be spelled")
	x.refused(asking(5, "tasks/update", `{"taskId":"send","InputResponses":{}}`), "in case alone")
	freeze(s)
	x.refused(updating(5, "send", "yes"), "frozen")
	x.refused(updating(5, "unknown", "yes"), "frozen")
	x.refused(asking(5, "resources/read", `{"uri":"db:notes"}`), "frozen")
}

func TestAnAnswerToTheServerIsJudged(t *testing.T) {
	s := newSite(t, inputPolicy)
	x := s.relay()
	leak := answering(7, `{"action":"accept","content":{"a":"`+testkit.Token()+`"}}`)
	x.sent(leak, `"id":7,"error"`, "elicitation/create", "!"+testkit.Token())
	x.sent(answering(8, `{"role":"assistant","content":{"text":"`+testkit.Token()+`"}}`), "sampling/createMessage", "!"+testkit.Token())
	relays(x.client, x.server, answering(9, `{"action":"accept","content":{"a":"yes"}}`))
	s.outcomes(intent.Succeeded)
	f := s.gateway(answers(""))
	f.post(200, leak)
	contains(t, (<-f.got).body, `"id":7,"error"`, "!"+testkit.Token())
}

func TestRulesCoverReads(t *testing.T) {
	s := newSite(t, inputPolicy)
	x := s.relay()
	x.refused(asking(1, "resources/read", `{"uri":"db:keys"}`), `"error"`, "Not those.", "bridle/decision")
	x.refused(asking(1, "resources/read", `{"uri":"db:notes","inputResponses":{"q":"`+testkit.Token()+`"}}`), "blocked")
	x.refused(asking(1, "resources/read", `{"URI":"db:keys"}`), "in case alone")
	x.refused(calling(1, "resources/read", `{"uri":"db:notes"}`), "-32602")
	x.refused(asking(1, "resources/read", `{"uri":"db:salaries"}`), "holding")
	s.answer(intent.Approve)
	relays(x.client, x.server, asking(1, "resources/read", `{"uri":"db:salaries"}`))
	relays(x.server, x.client, answering(1, `{"contents":[]}`))
	s.outcomes(intent.Succeeded)
	x.sent(asking(2, "prompts/get", `{"name":"p","arguments":{"a":"`+testkit.Token()+`"}}`), `{"name":"p","arguments":{"a":"[REDACTED:`)

	f := newSite(t, "defaultAction: allow\nredact: [{tool: resources/read}]").gateway(answers(answering(1, "{}")))
	f.post(400, asking(1, "resources/read", `{"uri":"db:notes"}`), "Mcp-Name: db:keys")
	f.post(200, asking(1, "resources/read", `{"uri":"db:`+testkit.Token()+`"}`), "Mcp-Name: db:"+testkit.Token())
	got := <-f.got
	contains(t, got.header.Get("Mcp-Name")+got.body, "!"+testkit.Token())
}

// asksForMore has a call to a tool approved and sent, and the server ask for input.
func (t talk) asksForMore(s *site, tool string) {
	t.client.Helper()
	t.refused(calling(1, tool, "{}"), "holding")
	s.answer(intent.Approve)
	relays(t.client, t.server, calling(1, tool, "{}"))
	relays(t.server, t.client, answering(1, `{"resultType":"input_required","requestState":"s1"}`))
}

func round(tool, args, state, text string) string {
	return calling(1, tool, args+`,"inputResponses":{"q":"`+text+`"},"requestState":"`+state+`"`)
}

func TestAnApprovalCoversTheRoundsThatTheServerAsksFor(t *testing.T) {
	s := newSite(t, inputPolicy)
	x := s.relay()
	x.asksForMore(s, "book")
	x.refused(round("book", `{"more":1}`, "s1", "yes"), "holding")
	x.refused(round("book", "{}", "made up", "no"), "holding")
	x.sent(round("book", "{}", "s1", "yes"), "s1")
	relays(x.server, x.client, answering(1, `{"resultType":"input_required","requestState":"s2"}`))
	x.sent(round("book", "{}", "s2", "yes"), "s2")
	relays(x.server, x.client, answering(1, saying("booked")))
	x.refused(round("book", "{}", "s2", "yes"), "holding")
}

func TestAnApprovalCoversATasksInput(t *testing.T) {
	s := newSite(t, inputPolicy)
	x := s.relay()
	x.refused(calling(1, "book", "{}"), "holding")
	s.answer(intent.Approve)
	relays(x.client, x.server, calling(1, "book", "{}"))
	relays(x.server, x.client, answering(1, `{"resultType":"task","taskId":"t","status":"input_required"}`))
	x.sent(updating(2, "t", "yes"))
	x.refused(updating(3, "t", "first"), "holding")
}

func TestARoundThatIsHeldGoesOnWhenTheCallIsRepeated(t *testing.T) {
	for _, c := range [][2]string{{"pay", "yes"}, {"book", "first"}, {"book", "4111 1111 1111 1111"}} {
		s := newSite(t, inputPolicy)
		x := s.relay()
		x.asksForMore(s, c[0])
		x.refused(round(c[0], "{}", "s1", c[1]), "holding")
		x.refused(calling(1, c[0], "{}"), s.pending())
		contains(t, string(s.answer(intent.Approve).Call), c[1])
		x.sent(calling(1, c[0], "{}"), c[1], `"requestState":"s1"`)
		relays(x.server, x.client, answering(1, saying("done")))
		x.refused(calling(1, c[0], "{}"), "holding")
	}
}

func TestAnApprovalLiftsNoBlockOnARound(t *testing.T) {
	s := newSite(t, inputPolicy)
	x := s.relay()
	x.asksForMore(s, "book")
	x.refused(round("book", "{}", "s1", testkit.Token()), "blocked")
	x.asksForMore(s, "book")
	freeze(s)
	x.refused(round("book", "{}", "s1", "yes"), "frozen")
}

func freeze(s *site) { testkit.Must(s, s.engine.Freeze(s.Context(), "*", "a test")) }

func TestTheDefaultIsForReadsOnceAnAllowRuleNamesThem(t *testing.T) {
	read := func(uri string) string { return asking(1, "resources/read", `{"uri":"`+uri+`"}`) }
	for _, policy := range []string{"allow: [{tool: read}]", "defaultAction: hold"} {
		newSite(t, policy).relay().sent(read("db:keys"))
	}
	x := newSite(t, `allow: [{tool: "resources/*", when: {uri: {eq: "db:notes"}}}]`).relay()
	x.refused(read("db:keys"), "no rule matched")
	x.sent(read("db:notes"))
}

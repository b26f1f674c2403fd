package faults

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func offer(source, description string, others int) string {
	tools := fmt.Appendf(nil, `{"name":"read","description":%q}`, description)
	for n := range others {
		tools = fmt.Appendf(tools, `,{"name":"tool%d"}`, n)
	}
	return fmt.Sprintf(`{"source":%q,"tools":[%s]}`, source, tools)
}

func TestPinsNeitherRunOutNorOutliveAPrune(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	s.start(0)
	for start := range times(60, 1000) {
		s.wantAnswer(s.agentKey, "/tools", offer(fmt.Sprint("server --port ", start), "Reads.", 99), "200")
	}
	const first, read = "server --port 0", `{"tool":"read","host":{"source":"server --port 0"}}`
	s.wantAnswer(s.agentKey, "/tools", offer(first, personal, 0), `"changed":["read"]`)
	s.wantAnswer(s.agentKey, "/guard", read, `"hold"`)

	s.run("audit", "prune", "--before", "0s")
	changed := fmt.Sprint(s.records("--type", "tool_changed")[0].Seq)
	if bytes.Contains(append(s.run("audit", "export"), s.run("audit", "show", changed)...), []byte(personal)) {
		t.Error("a description outlived a prune")
	}
	s.wantAnswer(s.agentKey, "/guard", read, "list the tools again")
	s.wantAnswer(s.agentKey, "/tools", offer(first, personal, 0), `"changed":["read"]`)

	s.wantAnswer(s.agentKey, "/tools", offer(first, strings.Repeat("word ", 60_000), 0), `"changed":["read"]`)
	s.wantAnswer(s.agentKey, "/guard", read, "longer than the limit")
	s.wantAnswer(s.agentKey, "/tools", offer(first, personal, 0), `"changed":["read"]`)

	s.wantAnswer(s.agentKey, "/agents/bot/unpin", `{}`, "403")
	s.wantAnswer(s.personKey, "/agents/bot/unpin", `{}`, "403")
	s.run("unpin", "bot", "--reason", "All were upgraded.")
	s.wantAnswer(s.agentKey, "/guard", read, `"hold"`)
	if _, answer := s.post(s.agentKey, "/tools", offer("server --port 1", "Reads faster.", 99)); strings.Contains(answer, `"read"`) {
		t.Errorf("after unpinning: %s", answer)
	}
	if s.run("audit", "verify"); len(s.records("--type", "tools_unpinned")) != 1 {
		t.Error("unpinning was not recorded")
	}
}

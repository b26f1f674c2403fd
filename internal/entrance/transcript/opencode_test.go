package transcript

import (
	"database/sql"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

const opencodeStore = `
	CREATE TABLE session (id, parent_id, directory, time_updated);
	CREATE TABLE message (id, data);
	CREATE TABLE part (id, message_id, session_id, time_created, data);
	INSERT INTO session VALUES ('old', NULL, '/src/blog', 1000), ('main', NULL, '/src/shop', 9000), ('sub', 'main', '/src/shop', 9000);
	INSERT INTO message VALUES ('user', '{"role":"user"}'), ('model', '{"role":"assistant"}');
	INSERT INTO part VALUES
		('0', 'user', 'old', 1000, '{"type":"text","text":"Long ago."}'),
		('1', 'user', 'main', 6000, '{"type":"text","text":"Look."}'),
		('2', 'user', 'main', 6000, '{"type":"text","text":"A file that was mentioned.","synthetic":true}'),
		('3', 'model', 'main', 7000, '{"type":"text","text":"I will."}'),
		('4', 'user', 'sub', 8000, '{"type":"text","text":"Read it."}'),
		('5', 'model', 'sub', 9000, '{"type":"tool","tool":"read","state":{"input":{"filePath":"a"},"output":"text"}}');`

func TestTheDatabaseOfOpencode(t *testing.T) {
	dir := t.TempDir()
	db, err := sql.Open("sqlite", filepath.Join(dir, opencodeDatabase))
	testkit.Must(t, err)
	_, err = db.ExecContext(t.Context(), opencodeStore)
	testkit.Must(t, err)
	testkit.Must(t, db.Close())
	since := time.UnixMilli(5000)
	files, err := Files(dir, since)
	testkit.Must(t, err)
	var got []string
	for s := range Read(t.Context(), files, since, intent.Limits{}.OrDefault()) {
		testkit.Must(t, s.Fault)
		got = append(got, string(s.Event.Literal()))
	}
	const where, read = `"session_id":"main","cwd":"/src/shop",`, `"tool_name":"read","tool_input":{"filePath":"a"}`
	want := []string{
		`{"hook_event_name":"chat.message",` + where + `"prompt":"Look."}`,
		`{"hook_event_name":"chat.message",` + where + `"prompt":"Read it.","agent_id":"subagent"}`,
		`{"hook_event_name":"tool.execute.before",` + where + read + `}`,
		`{"hook_event_name":"tool.execute.after",` + where + read + `,"tool_response":{"output":"text"}}`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

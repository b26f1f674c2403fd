package transcript

import (
	"context"
	"database/sql"
	"iter"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite" // The driver.

	"github.com/bridle/bridle/internal/base/jsonv"
)

// opencode keeps all its conversations in one database. A line here is a part of a message, as opencodeParts gives it.
var opencode = &format{
	host: "opencode", folder: ".local/share/opencode", variable: "XDG_DATA_HOME", moves: ".local/share",
	prompted: "chat.message", before: "tool.execute.before", after: "tool.execute.after",
	begins: func(line jsonv.Value) bool { return line.Get("part").Kind == jsonv.Object },
	read: func(c *conversation, line jsonv.Value) {
		part, parent := line.Get("part"), line.Get("parent").Text
		c.session, c.subagent = line.Get("session").Text, parent != ""
		if c.subagent {
			c.session = parent
		}
		c.start, c.cwd, c.time = line.Get("directory").Text, line.Get("directory").Text, time.UnixMilli(int64(line.Get("time").Float()))
		switch id, state := line.Get("id").Text, part.Get("state"); part.Get("type").Text {
		case "text":
			if line.Get("role").Text == "user" && part.Get("synthetic").Text != "true" {
				c.prompt(part.Get("text").Text)
			}
		case "tool":
			c.call(id, part.Get("tool").Text, state.Get("input"), "")
			if output := state.Get("output"); output.Kind == jsonv.String {
				c.result(id, object("output", output.Text))
			}
		}
	},
}

const opencodeDatabase = "opencode.db"

// opencodeParts reads no other table: the database has the user's credentials too.
const opencodeParts = `
	SELECT json_object('id', p.id, 'session', s.id, 'parent', coalesce(s.parent_id, ''), 'directory', s.directory,
		'time', p.time_created, 'role', m.data ->> 'role', 'part', json(p.data))
	FROM part p JOIN message m ON m.id = p.message_id JOIN session s ON s.id = p.session_id
	WHERE s.time_updated >= $1 AND json_valid(p.data) AND json_valid(m.data) ORDER BY p.time_created, p.id`

// rows yields the parts of the conversations that have changed since a time. It ends after an error.
func rows(ctx context.Context, file string, since time.Time) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		if err := query(ctx, file, since, yield); err != nil {
			yield(nil, err)
		}
	}
}

func query(ctx context.Context, file string, since time.Time, yield func([]byte, error) bool) error {
	path, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	name.RawQuery = "mode=ro&_pragma=busy_timeout(5000)"
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	parts, err := db.QueryContext(ctx, opencodeParts, since.UnixMilli())
	if err != nil {
		return err
	}
	defer func() { _ = parts.Close() }()
	for parts.Next() {
		var text []byte
		if err := parts.Scan(&text); err != nil || !yield(text, nil) {
			return err
		}
	}
	return parts.Err()
}

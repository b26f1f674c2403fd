package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
)

type postgres struct {
	// settings are statements for the start of each transaction, where a connection cannot keep its own.
	settings string
	// tellsReplay says that pg_last_wal_replay_lsn can be called. A provider may withhold it.
	tellsReplay bool
}

// lock is an advisory one, since the head's row does not exist while the schema is made.
// A replica that hangs with it is cut off, and a server's synchronous_commit=off is not honoured.
// All of this ends with the transaction, as a pooler needs.
const lock = `SET LOCAL lock_timeout = '10s';
	SET LOCAL idle_in_transaction_session_timeout = '20s';
	SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
	SELECT pg_advisory_xact_lock(hashtext('bridle'), hashtext(coalesce(current_schema(), '')))`

// beginWrite asks for READ COMMITTED, so that what follows sees the commit that it waited for.
// It goes to the driver, which can read the last result of a script, and so spare a round trip.
func (p postgres) beginWrite(s *session) (time.Time, error) {
	var micros int64
	err := s.conn.Raw(func(driver any) error {
		results, err := driver.(*stdlib.Conn).Conn().PgConn().Exec(s.ctx, "BEGIN ISOLATION LEVEL READ COMMITTED;"+p.settings+lock+
			"; SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint").ReadAll()
		if err == nil {
			micros, err = strconv.ParseInt(string(results[len(results)-1].Rows[0][0]), 10, 64)
		}
		return err
	})
	return time.UnixMicro(micros), err
}

func (p postgres) beginRead(s *session) error {
	return s.script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;" + p.settings)
}

// insertRecords sends each column as an array, so that a batch is one round trip.
func (postgres) insertRecords(s *session, records []Record) error {
	var seqs, times, abouts []int64
	var types, actions, agents, tools, bodies, calls []string
	var hashes, salts [][]byte
	var users, sessions []sql.NullInt64
	for _, r := range records {
		seqs, times, abouts = append(seqs, r.Seq), append(times, r.Time), append(abouts, r.About)
		types, actions, agents, tools = append(types, r.Type), append(actions, r.Action), append(agents, r.Agent), append(tools, r.Tool)
		bodies, hashes = append(bodies, string(r.Body)), append(hashes, r.Hashes)
		calls, salts = append(calls, string(r.Call)), append(salts, r.Salt)
		users, sessions = append(users, r.User), append(sessions, r.Session)
	}
	return s.exec(`WITH added AS (
			INSERT INTO records (seq, time, about, type, action, agent, tool, body, hashes)
			SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::bytea[]))
		INSERT INTO calls (seq, salt, body, user_digest, session_digest)
		SELECT * FROM unnest($1::bigint[], $10::bytea[], $11::text[], $12::bigint[], $13::bigint[]) AS c (seq, salt, body) WHERE body <> ''`,
		seqs, times, abouts, types, actions, agents, tools, bodies, hashes, salts, calls, users, sessions)
}

func (postgres) setNodes(s *session, nodes []Node) error {
	ids, bodies := make([]int64, len(nodes)), make([][]byte, len(nodes))
	for i, n := range nodes {
		ids[i], bodies[i] = n.ID, n.Body
	}
	return s.exec(`INSERT INTO sealed (node, body) SELECT * FROM unnest($1::bigint[], $2::bytea[])
		ON CONFLICT (node) DO UPDATE SET body = excluded.body`, ids, bodies)
}

func (postgres) wipe(context.Context, *DB) error { return nil }

// erased names the schema, since VACUUM runs outside any transaction, and so without the settings.
// The planner's statistics hold samples of rows, so those are taken afresh.
func (p postgres) erased(s *session) error {
	var schema string
	err := p.beginRead(s)
	if err == nil {
		schema, err = scalar[string](s, "SELECT quote_ident(current_schema())")
	}
	if err := cmp.Or(err, s.script("ROLLBACK")); err != nil {
		return err
	}
	return s.script(fmt.Sprintf("VACUUM ANALYZE %s.calls, %[1]s.requests, %[1]s.sealed, %[1]s.sightings, %[1]s.events, %[1]s.control", schema))
}

func (postgres) version(s *session) (int, error) {
	// The catalog is read as a table, since to_regclass may answer from a cache older than the lock.
	made, err := scalar[bool](s, "SELECT true FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'bridle_format'")
	if !made {
		return 0, err
	}
	return scalar[int](s, "SELECT version FROM bridle_format")
}

func (postgres) setVersion(s *session, version int) error {
	return s.script(fmt.Sprintf(`CREATE TABLE IF NOT EXISTS bridle_format (version BIGINT NOT NULL);
		DELETE FROM bridle_format; INSERT INTO bridle_format VALUES (%d)`, version))
}

func (postgres) translate(ddl string) string { return ddl }

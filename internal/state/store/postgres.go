package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

type postgres struct{}

// OpenPostgres opens the store in a database's current schema. create is as for OpenSQLite.
func OpenPostgres(ctx context.Context, url string, create bool) (*DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // which may quote the password
		return nil, errors.New("the database's URL cannot be used; write postgres://user:password@host/name, " +
			"with special characters %-encoded and any files that it names in place")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 5*time.Second)
	pool := stdlib.OpenDB(*config)
	pool.SetMaxOpenConns(16)
	pool.SetMaxIdleConns(16)
	name := fmt.Sprintf("postgres://%s:%d/%s", config.Host, config.Port, config.Database)
	return open(ctx, &DB{Name: name, pool: pool, dialect: postgres{}, timeout: 20 * time.Second}, create)
}

// lock is an advisory one, since the head's row does not exist while the schema is made.
// READ COMMITTED lets what follows see the commit that it waited for. A replica that hangs
// with the lock is cut off, and a server's synchronous_commit=off is not honoured.
const lock = `BEGIN ISOLATION LEVEL READ COMMITTED;
	SET LOCAL lock_timeout = '10s';
	SET LOCAL idle_in_transaction_session_timeout = '20s';
	SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
	SELECT pg_advisory_xact_lock(hashtext('bridle'), hashtext(coalesce(current_schema(), '')))`

func (postgres) beginWrite(s *session) (time.Time, error) {
	if err := s.script(lock); err != nil {
		return time.Time{}, err
	}
	return scalar[time.Time](s, "SELECT clock_timestamp()")
}

func (postgres) beginRead(s *session) error {
	return s.script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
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

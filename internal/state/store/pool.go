package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// A poolShape says how many connections a process may have, and for how long.
type poolShape struct {
	size       int
	idle, life time.Duration
}

var (
	directPool = poolShape{size: 16, idle: time.Minute}
	// In session mode PgBouncer serves 20 clients by default, and others wait until one hangs up. Four
	// busy replicas leave room for a freeze, and beside more it gets its turn when a connection's life ends.
	sharedPool = poolShape{size: 4, idle: time.Second, life: 3 * time.Second}
)

// OpenPostgres opens the store in a database's current schema. create is as for OpenSQLite.
func OpenPostgres(ctx context.Context, url string, create bool) (*DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // which may quote the password
		return nil, errors.New("the database's URL cannot be used; write postgres://user:password@host/name, " +
			"with special characters %-encoded and any files that it names in place")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 5*time.Second)
	size, err := takePoolSize(config.RuntimeParams)
	if err != nil {
		return nil, err
	}
	db := &DB{Name: fmt.Sprintf("postgres://%s:%d/%s", config.Host, config.Port, config.Database), timeout: 20 * time.Second}
	if err := db.dial(ctx, config, size); err != nil {
		return nil, db.wrap(err)
	}
	return open(ctx, db, create)
}

// takePoolSize removes the one parameter of a URL that is not for the server. It returns 0 if that is absent.
func takePoolSize(params map[string]string) (int, error) {
	text, given := params["pool_max_conns"]
	delete(params, "pool_max_conns")
	size, err := strconv.Atoi(text)
	if given && (err != nil || size < 2 || size > 1000) {
		return 0, errors.New("pool_max_conns in the database's URL is out of range; give 2 to 1000")
	}
	return size, nil
}

// dial makes the pool, to suit what answers: PostgreSQL, or a pooler in either mode.
func (db *DB) dial(ctx context.Context, config *pgx.ConnConfig, size int) error {
	ctx, cancel := db.bound(ctx)
	defer cancel()
	shape, dialect := directPool, postgres{}
	db.pool = stdlib.OpenDB(*config)
	shared, err := throughPooler(ctx, db.pool)
	if shared || err != nil {
		err = errors.Join(err, db.pool.Close())
	}
	if shared && err == nil {
		dialect.settings, err = takeSettings(config.RuntimeParams)
	}
	if err != nil {
		return err
	}
	if shared {
		// The next transaction may be on another of the pooler's connections, so no statement is prepared by name.
		config.DefaultQueryExecMode, config.DescriptionCacheCapacity = pgx.QueryExecModeCacheDescribe, 512
		shape, db.pool = sharedPool, stdlib.OpenDB(*config)
	}
	_, withheld := db.pool.ExecContext(ctx, "SELECT pg_last_wal_replay_lsn()")
	size, dialect.tellsReplay = cmp.Or(size, shape.size), withheld == nil
	db.dialect, db.readers = dialect, make(chan struct{}, size-1)
	db.pool.SetMaxOpenConns(size)
	db.pool.SetMaxIdleConns(size)
	db.pool.SetConnMaxIdleTime(shape.idle)
	db.pool.SetConnMaxLifetime(shape.life)
	return nil
}

// throughPooler knows a pooler by the process id that it makes up for a client, or by its refusal of a start-up parameter.
func throughPooler(ctx context.Context, pool *sql.DB) (bool, error) {
	conn, err := pool.Conn(ctx)
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refused.Message, "unsupported startup parameter") {
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer func() { _ = conn.Close() }() // It goes back to the pool.
	var told, actual int64
	err = conn.Raw(func(driver any) error {
		c := driver.(*stdlib.Conn).Conn()
		told = int64(c.PgConn().PID())
		return c.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeExec).Scan(&actual)
	})
	return err == nil && told != actual, err
}

// option is one setting in the parameter `options`, where a backslash keeps the next character.
var (
	option  = regexp.MustCompile(`(?:-c\s*|--)([\w.-]+)=((?:\\.|[^\s\\])*)`)
	escaped = regexp.MustCompile(`\\(.)`)
)

// takeSettings turns start-up parameters, which a pooler refuses or silently drops, into statements for each transaction.
func takeSettings(params map[string]string) (string, error) {
	if strings.TrimSpace(option.ReplaceAllString(params["options"], "")) != "" {
		return "", errors.New("options in its URL cannot pass a pooler; write each as -c name=value")
	}
	var script strings.Builder
	quote := strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace
	set := func(name, value string) {
		fmt.Fprintf(&script, "SELECT set_config(E'%s', E'%s', true);", quote(name), quote(value))
	}
	for _, m := range option.FindAllStringSubmatch(params["options"], -1) {
		set(strings.ReplaceAll(m[1], "-", "_"), escaped.ReplaceAllString(m[2], "$1"))
	}
	delete(params, "options")
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if name != "application_name" && name != "client_encoding" { // A pooler keeps these itself.
			set(name, params[name])
			delete(params, name)
		}
	}
	return script.String(), nil
}

package store

import (
	"cmp"
	"time"
)

// An Origin tells a database from its copies, by facts that are not copied with its rows. A fact is
// empty if it cannot be had. None needs a superuser.
type Origin struct {
	// Born is when a SQLite database's file was made.
	Born string `json:"born,omitzero"`

	// Rows is the database's oid and the transaction that wrote record 0, which a dump does not keep.
	Rows string `json:"rows,omitzero"`
	// Started is when PostgreSQL started, and Replayed where in the write-ahead log its recovery ended, if it had one.
	Started  string `json:"started,omitzero"`
	Replayed string `json:"replayed,omitzero"`

	// The rest can change only when one of those does.

	Cluster  string `json:"cluster,omitzero"`
	Timeline string `json:"timeline,omitzero"`
	// Statistics is when the archiver's were reset. Any recovery does that, and a clean restart does not.
	Statistics string `json:"statistics,omitzero"`
	// Crashed says that the recovery ended within a segment of the write-ahead log. A base backup ends with a whole one.
	Crashed bool `json:"crashed,omitzero"`
}

func differ(a, b string) bool { return a != b && a != "" && b != "" }

// Moved says how the database at o may lack commits that were made at an earlier origin, or returns "".
func (o Origin) Moved(from Origin) string {
	switch why := o.ServerMoved(from); {
	case why != "":
		return why
	case differ(o.Rows, from.Rows):
		return "was loaded from a dump or a copy"
	case differ(o.Born, from.Born):
		return "is in a file that was copied or restored"
	}
	return ""
}

// ServerMoved is Moved for what takes the control of a PostgreSQL server, and not just of the rows.
func (o Origin) ServerMoved(from Origin) string {
	switch {
	case differ(o.Cluster, from.Cluster):
		return "is in another PostgreSQL cluster, as after a restore or pg_upgrade"
	case differ(o.Timeline, from.Timeline):
		return "is on another timeline, as after a failover or a point-in-time recovery"
	case differ(o.Started, from.Started) && differ(o.Statistics, from.Statistics) && !o.Crashed:
		return "may have been started from a base backup"
	}
	return ""
}

// Observe reads the store's clock, and its origin. That is last if little can have changed, or
// nothing can be told, as on a standby.
func (tx *Tx) Observe(last Origin) (time.Time, Origin, error) {
	if p, ok := tx.dialect.(postgres); ok {
		return p.observe(tx.session, last)
	}
	var o Origin
	if d, ok := tx.dialect.(sqlite); ok && d.files != nil {
		o.Born = fileBirth(d.files.path)
	}
	return time.Now(), o, nil
}

func (p postgres) observe(s *session, last Origin) (time.Time, Origin, error) {
	type sight struct {
		Origin
		now     time.Time
		standby bool
	}
	replayed := "''"
	if p.tellsReplay {
		replayed = "coalesce(pg_last_wal_replay_lsn()::text, '')"
	}
	o, err := one(s, func(o *sight) []any { return []any{&o.now, &o.standby, &o.Rows, &o.Started, &o.Replayed} },
		`SELECT clock_timestamp(), pg_is_in_recovery(),
			coalesce((SELECT oid FROM pg_database WHERE datname = current_database()) || '/' || (SELECT xmin FROM records WHERE seq = 0), ''),
			extract(epoch FROM pg_postmaster_start_time())::text, `+replayed)
	if err != nil {
		return time.Time{}, last, err
	}
	if o.standby || o.Rows == last.Rows && o.Started == last.Started && o.Replayed == last.Replayed {
		return o.now, last, nil
	}
	// A provider may withhold any of these, and an error would end the transaction.
	try := func(query string) string {
		err = cmp.Or(err, s.script("SAVEPOINT fact"))
		fact, withheld := scalar[string](s, query)
		if withheld != nil {
			err = cmp.Or(err, s.script("ROLLBACK TO fact"))
		}
		err = cmp.Or(err, s.script("RELEASE fact"))
		return fact
	}
	o.Cluster = try("SELECT system_identifier::text FROM pg_control_system()")
	o.Timeline = try("SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)")
	o.Statistics = try("SELECT extract(epoch FROM stats_reset)::text FROM pg_stat_archiver")
	o.Crashed = try(`SELECT 'within' FROM pg_settings
		WHERE name = 'wal_segment_size' AND (pg_last_wal_replay_lsn() - '0/0') % setting::numeric <> 0`) != ""
	return o.now, o.Origin, err
}

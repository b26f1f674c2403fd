package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
)

// A migration that has been released never changes; a later one is added after it.
//
//go:embed migrations/*.sql
var migrations embed.FS

// Format is the newest format of store that can be opened: the number of migrations.
func Format() int {
	steps, _ := migrations.ReadDir("migrations") // It is embedded.
	return len(steps)
}

// open brings db's schema up to date, and closes db if it cannot.
func open(ctx context.Context, db *DB, create bool) (*DB, error) {
	if err := db.migrate(ctx, migrations, create); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (db *DB) migrate(ctx context.Context, files fs.FS, create bool) error {
	steps, err := fs.Glob(files, "migrations/*.sql")
	if err != nil {
		return err
	}
	var version int
	check := func(tx *Tx) error {
		version, err = db.dialect.version(tx.session)
		if err == nil && version > len(steps) {
			return fmt.Errorf("it has format %d and this version of Bridle reads up to %d; upgrade Bridle", version, len(steps))
		}
		return err
	}
	if err := db.Read(ctx, check); err != nil || version == len(steps) {
		return err
	}
	if version == 0 && !create {
		return fmt.Errorf("%w in %s", ErrNoStore, db.Name)
	}
	err = db.Write(ctx, func(tx *Tx) error {
		if err := check(tx); err != nil { // Another process may have been quicker.
			return err
		}
		for _, step := range steps[version:] {
			ddl, err := fs.ReadFile(files, step)
			if err == nil {
				err = tx.script(db.dialect.translate(string(ddl)))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", step, err)
			}
		}
		return db.dialect.setVersion(tx.session, len(steps))
	})
	if err == nil || version == 0 || version > len(steps) {
		return err
	}
	// On a standby, for a role that may just read, or on a full disk, it can still be examined.
	if db.readOnly == nil {
		db.readOnly = fmt.Errorf("%w, since it could not be migrated from format %d: %w", ErrReadOnly, version, errors.Unwrap(err))
	}
	return nil
}

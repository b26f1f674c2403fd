package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
)

// SQLite's secure_delete zeroes a row where it lies. But when it moves rows between pages, it may leave copies of them in
// the unused gap in the middle of a page, and those outlast the rows. Short of rewriting the database, which would hold
// up every decision, the gaps can be reached through sqlite_dbpage alone. See https://sqlite.org/fileformat.html#b_tree_pages.
const (
	// Pages are read and rewritten so many at a time.
	readAtOnce, wipedAtOnce = 2048, 32
	// maxWiped keeps pages apart by their first byte: any that is not a b-tree's starts with a page's number, and so with 0 or 1.
	maxWiped = 1 << 25
)

// gap returns the unused part of a page, which is empty for one that is not a b-tree's, and for the first.
func gap(page []byte) []byte {
	var header int
	switch page[0] {
	case 2, 5: // An interior page of an index or a table
		header = 12
	case 10, 13: // A leaf
		header = 8
	default:
		return nil
	}
	start, end := header+2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}

type page struct {
	number int64
	data   []byte
}

// pages returns those from a number on, up to a count of them.
func (tx *Tx) pages(from, count int64) ([]page, error) {
	return all(tx.session, func(p *page) []any { return []any{&p.number, &p.data} }, `
		WITH RECURSIVE wanted (n) AS (SELECT $1 UNION ALL SELECT n + 1 FROM wanted WHERE n + 1 < $1 + $2)
		SELECT pgno, data FROM wanted CROSS JOIN sqlite_dbpage ON pgno = n WHERE (SELECT page_count FROM pragma_page_count) < $3`,
		from, count, maxWiped)
}

// wipe zeroes the gap of every page. It reads the whole database, and holds the lock for a few pages at a time.
func (sqlite) wipe(ctx context.Context, db *DB) error {
	for from, more := int64(1), true; more; from += readAtOnce {
		var stale []int64
		err := db.Read(ctx, func(tx *Tx) error {
			pages, err := tx.pages(from, readAtOnce)
			for _, p := range pages {
				if unused := gap(p.data); bytes.Count(unused, []byte{0}) < len(unused) {
					stale = append(stale, p.number)
				}
			}
			more = len(pages) == readAtOnce
			return err
		})
		if err != nil {
			return err
		}
		for some := range slices.Chunk(stale, wipedAtOnce) {
			if err := db.Write(ctx, func(tx *Tx) error { return tx.wipePages(some) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// wipePages reads each again, since it may have changed.
func (tx *Tx) wipePages(numbers []int64) error {
	for _, number := range numbers {
		found, err := tx.pages(number, 1)
		if len(found) == 0 {
			return err
		}
		clear(gap(found[0].data))
		if err := tx.exec("UPDATE sqlite_dbpage SET data = $1 WHERE pgno = $2", found[0].data, number); err != nil {
			return err
		}
	}
	return nil
}

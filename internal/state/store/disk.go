package store

import (
	"crypto/rand"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
)

// Erasing needs room, since SQLite writes the blanked pages to its write-ahead log first. So a store stops
// short of filling its disk, and against others filling it, a large one holds a file that it can delete.
const (
	// maxFloor is what agents' writes leave free, or a quarter of a small disk. No large write takes more than half of it.
	maxFloor = 12 << 20
	// reserveSize is the size of that file, and a store gets one at twice that.
	reserveSize = 8 << 20
	// smallWrite is what may be tried however little room there is, such as a freeze.
	smallWrite = 256 << 10
	// plenty is room that no one transaction uses up.
	plenty = 1 << 30
)

// ErrFull reports that a write would take the room that is kept for erasing.
var ErrFull = errors.New("the store's disk is full; an operator must free some space or prune old calls")

// A space is the room that a transaction began with.
type space struct {
	// free is what will be free once the write-ahead log, of size wal, has been copied into the database.
	free, wal int64
	// reusable counts the database's empty pages.
	reusable int64
	floor    int64
}

// unbounded is the space of a store whose disk cannot be seen.
var unbounded = space{free: math.MaxInt64 / 2}

// room is how much can be added so that keep bytes are left. Each is written twice.
func (s space) room(keep int64) int64 { return min(s.free, s.free+s.reusable-keep) / 2 }

// Full reports whether what is left of the disk is for people's writes alone.
func (tx *Tx) Full() bool { return tx.bytes >= tx.space.room(tx.space.floor) }

func (tx *Tx) overfull() bool { return tx.bytes > max(smallWrite, tx.space.room(tx.space.floor/2)) }

// A disk is where a SQLite database lies. It is for the writer alone.
type disk struct {
	path     string
	reserved bool
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

func (d *disk) space() space {
	free, total := diskSpace(filepath.Dir(d.path))
	if total == 0 {
		return unbounded
	}
	wal := sizeOf(d.path + "-wal")
	return space{free: free - wal, wal: wal, floor: min(maxFloor, total/4)}
}

// tendReserve deletes the reserve when it is needed, and makes it when there is room. A store works without one.
func (d *disk) tendReserve() space {
	now, path := d.space(), filepath.Join(filepath.Dir(d.path), "bridle.reserve")
	switch {
	case now.free < now.floor/4:
		d.reserved = false
		_ = os.Remove(path)
		return d.space()
	case now.free < now.floor+2*reserveSize:
		d.reserved = false // Another process may delete it.
		return now
	case d.reserved || sizeOf(d.path) < 2*reserveSize:
		return now
	}
	d.reserved = true
	if sizeOf(path) < reserveSize && writeNoise(path, reserveSize) != nil {
		_ = os.Remove(path)
	}
	return d.space()
}

// writeNoise writes what no file system can compress.
func writeNoise(path string, size int64) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(f, rand.Reader, size)
	return errors.Join(err, f.Close())
}

// makeRoom comes before a transaction. When space is short it keeps the write-ahead log short, if readers let it.
func (d *disk) makeRoom(s *session) {
	s.space = d.tendReserve()
	if s.space.free < 2*maxFloor && s.space.wal > s.space.floor/8 {
		_, _ = emptyLog(s)
	}
}

// measure comes after the transaction has begun, when no other process can write.
func (d *disk) measure(s *session) (err error) {
	if s.space.free < plenty {
		s.space = d.space()
		s.space.reusable, err = scalar[int64](s, "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size")
	}
	return err
}

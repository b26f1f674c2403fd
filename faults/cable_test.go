package faults

import (
	"bufio"
	endian "encoding/binary"
	"io"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bridle/bridle/internal/testkit"
)

// A cut is a way to break a connection at a COMMIT. Bridle cannot tell them apart.
type cut string

const (
	commitLost cut = "before the database has it"
	answerLost cut = "after the database has committed"
	commitLate cut = "while it is on its way, to arrive afterwards"
)

var cuts = []cut{commitLost, answerLost, commitLate}

// A cable carries PostgreSQL's protocol. It makes the cut in next at the next COMMIT, and then tells done.
type cable struct {
	url        string
	next, done chan cut
}

func newCable(t *testing.T, socket string) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	w := &cable{"postgres://bridle@" + listener.Addr().String() + "/postgres?sslmode=disable", make(chan cut, 1), make(chan cut, 1)}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("unix", socket); err == nil {
				go w.carry(near, far)
			} else {
				_ = near.Close()
			}
		}
	}()
	return w
}

// message reads a type of so many bytes, a length and a body. It returns nil at the end.
func message(r io.Reader, typeBytes int) []byte {
	m := make([]byte, typeBytes+4)
	if _, err := io.ReadFull(r, m); err != nil {
		return nil
	}
	m = append(m, make([]byte, endian.BigEndian.Uint32(m[typeBytes:])-4)...)
	if _, err := io.ReadFull(r, m[typeBytes+4:]); err != nil {
		return nil
	}
	return m
}

var commitWord = regexp.MustCompile(`\bCOMMIT\b`)

func (w *cable) carry(near, far net.Conn) {
	var muted atomic.Bool
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for answers := bufio.NewReader(far); ; {
			m := message(answers, 1)
			if m == nil || muted.Load() && m[0] == 'C' && commitWord.Match(m[5:]) {
				_, _ = near.Close(), far.Close()
				return
			}
			if !muted.Load() {
				_, _ = near.Write(m)
			}
		}
	}()
	at, withheld := w.forward(bufio.NewReader(near), far)
	muted.Store(true)
	switch at {
	case commitLate:
		_ = near.Close()
		time.Sleep(50 * time.Millisecond)
		fallthrough
	case answerLost:
		_, _ = far.Write(withheld)
	default:
		_ = far.Close()
	}
	if <-ended; at != "" {
		w.done <- at
	}
}

// forward passes on what the client sends, until it has gone or a COMMIT is to be cut.
func (w *cable) forward(from io.Reader, to io.Writer) (_ cut, withheld []byte) {
	_, _ = to.Write(message(from, 0))
	commits, committing := map[string]bool{}, false
	for m := message(from, 1); m != nil; m = message(from, 1) {
		switch fields := strings.SplitN(string(m[5:]), "\x00", 3); m[0] {
		case 'P': // Parse: a statement's name and text
			commits[fields[0]] = commitWord.MatchString(fields[1])
		case 'B': // Bind: a portal, and a statement's name
			committing = committing || commits[fields[1]]
		case 'Q':
			committing = commitWord.MatchString(fields[0])
		}
		if withheld = append(withheld, m...); strings.IndexByte("PBDE", m[0]) >= 0 {
			continue // A Sync or a Flush follows.
		}
		if committing {
			select {
			case at := <-w.next:
				return at, withheld
			default:
			}
		}
		_, _ = to.Write(withheld)
		withheld, committing = nil, false
	}
	return "", nil
}

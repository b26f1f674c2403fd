package relay

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/bridle/bridle/internal/base/textio"
)

// An Event is one server-sent event. It is written anew from what was read, so that a client
// cannot find data in it that was not inspected.
type Event struct {
	// Fields holds its id, event and retry lines, or a comment.
	Fields []byte
	// Data is nil if it has none.
	Data []byte
	// Resumable says that it has an id, from which a client can ask for the rest.
	Resumable bool
}

// Encode needs Data to be on one line.
func (e Event) Encode() []byte {
	out := bytes.Clone(e.Fields)
	if e.Data != nil {
		out = append(append(append(out, "data: "...), e.Data...), '\n')
	}
	return append(out, '\n')
}

// Events yields each event of a stream as soon as it is whole, and ends after an error.
func Events(stream io.Reader, limit int) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		lines := bufio.NewScanner(stream)
		lines.Buffer(nil, limit)
		lines.Split(splitLines())
		var e Event
		for lines.Scan() {
			line := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))
			if len(line) > 0 {
				e.add(line)
			}
			if len(e.Data)+len(e.Fields) > limit {
				yield(Event{}, textio.TooLongError(limit))
				return
			}
			// A comment keeps a connection alive, so it cannot wait for a blank line.
			if len(line) == 0 && (e.Data != nil || e.Fields != nil) || e.Data == nil && string(e.Fields) == ":\n" {
				if !yield(e, nil) {
					return
				}
				e = Event{}
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(Event{}, textio.TooLongError(limit))
		} else if err != nil {
			yield(Event{}, err)
		}
	}
}

func (e *Event) add(line []byte) {
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(name) {
	case "":
		e.Fields = append(e.Fields, ":\n"...)
	case "id", "event", "retry":
		e.Fields = append(append(e.Fields, line...), '\n')
		e.Resumable = e.Resumable || string(name) == "id"
	case "data":
		if e.Data == nil {
			e.Data = append([]byte{}, value...)
		} else {
			e.Data = append(append(e.Data, '\n'), value...)
		}
	}
}

// splitLines ends a line at CR, LF or both, without waiting for what follows a CR.
func splitLines() bufio.SplitFunc {
	afterCR, searched := false, 0
	return func(data []byte, _ bool) (int, []byte, error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		from := max(start, searched)
		at := bytes.IndexAny(data[from:], "\r\n")
		if at < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		end := from + at
		afterCR, searched = data[end] == '\r', 0
		return end + 1, data[start:end], nil
	}
}

// IsStream reports whether a body of this type is a stream of events.
func IsStream(contentType string) bool {
	return strings.Contains(strings.ToLower(contentType), "text/event-stream")
}

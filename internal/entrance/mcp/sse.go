package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/bridle/bridle/internal/base/textio"
)

// An event is one server-sent event. It is written anew from what was read, so that a client
// cannot find data in it that was not inspected.
type event struct {
	// fields holds its id, event and retry lines, or a comment.
	fields []byte
	// data is nil if it has none.
	data []byte
	// resumable says that it has an id, from which a client can ask for the rest.
	resumable bool
}

// encode needs data to be on one line.
func (e event) encode() []byte {
	out := bytes.Clone(e.fields)
	if e.data != nil {
		out = append(append(append(out, "data: "...), e.data...), '\n')
	}
	return append(out, '\n')
}

// events yields each event of a stream as soon as it is whole, and ends after an error.
func events(stream io.Reader, limit int) iter.Seq2[event, error] {
	return func(yield func(event, error) bool) {
		lines := bufio.NewScanner(stream)
		lines.Buffer(nil, limit)
		lines.Split(splitLines())
		var e event
		for lines.Scan() {
			line := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))
			if len(line) > 0 {
				e.add(line)
			}
			if len(e.data)+len(e.fields) > limit {
				yield(event{}, textio.TooLongError(limit))
				return
			}
			// A comment keeps a connection alive, so it cannot wait for a blank line.
			if len(line) == 0 && (e.data != nil || e.fields != nil) || e.data == nil && string(e.fields) == ":\n" {
				if !yield(e, nil) {
					return
				}
				e = event{}
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(event{}, textio.TooLongError(limit))
		} else if err != nil {
			yield(event{}, err)
		}
	}
}

func (e *event) add(line []byte) {
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(name) {
	case "":
		e.fields = append(e.fields, ":\n"...)
	case "id", "event", "retry":
		e.fields = append(append(e.fields, line...), '\n')
		e.resumable = e.resumable || string(name) == "id"
	case "data":
		if e.data == nil {
			e.data = append([]byte{}, value...)
		} else {
			e.data = append(append(e.data, '\n'), value...)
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

func isStream(contentType string) bool {
	return strings.Contains(strings.ToLower(contentType), "text/event-stream")
}

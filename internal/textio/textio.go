// Package textio reads text as people save it, and makes it safe to show.
package textio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode drops a byte order mark, and turns UTF-16 that has one into UTF-8. Other bytes
// pass unchanged, so that invalid UTF-8 is still there to be refused.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// A TooLongError reports input past a limit in bytes.
type TooLongError int

func (e TooLongError) Error() string { return fmt.Sprintf("longer than the limit of %d bytes", int(e)) }

// ReadAll decodes r, and stops with a TooLongError as soon as it is past limit.
func ReadAll(r io.Reader, limit int) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(Decode(r), int64(limit)+1))
	if err == nil && len(text) > limit {
		return nil, TooLongError(limit)
	}
	return text, err
}

// ReadFile is ReadAll on a file.
func ReadFile(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := ReadAll(f, limit)
	if _, tooLong := errors.AsType[TooLongError](err); tooLong {
		err = fmt.Errorf("%s is %w", path, err)
	}
	return text, err
}

// A Line is one line that is not blank.
type Line struct {
	// Number counts from 1, blank lines included.
	Number int
	// Text has no line ending, and is valid until the next line is read.
	Text []byte
	// Err is a TooLongError for a line past the limit, of which Text is then the start.
	Err error
}

// Lines decodes r and yields each line as soon as it is whole, holding little more than
// limit bytes. A failure to read ends the sequence.
func Lines(r io.Reader, limit int) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		in := bufio.NewReader(Decode(r))
		var text []byte
		for number := 1; ; number++ {
			text = text[:0]
			err, dropped := bufio.ErrBufferFull, false
			for errors.Is(err, bufio.ErrBufferFull) {
				var part []byte
				part, err = in.ReadSlice('\n')
				room := limit + len("\r\n") - len(text)
				text, dropped = append(text, part[:min(len(part), room)]...), dropped || len(part) > room
			}
			if err != nil && err != io.EOF {
				yield(Line{Number: number}, err)
				return
			}
			line := Line{Number: number, Text: bytes.TrimRight(text, "\r\n")}
			if dropped || len(line.Text) > limit {
				line.Err = TooLongError(limit)
			}
			blank := line.Err == nil && len(bytes.TrimSpace(line.Text)) == 0
			if !blank && !yield(line, nil) || err == io.EOF {
				return
			}
		}
	}
}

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
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode drops a byte order mark, and turns UTF-16 that has one into UTF-8. Other bytes
// pass unchanged, so that invalid UTF-8 is still there to be refused.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// DecodeBytes is Decode for text that has been read. It needs no buffers, which would dwarf a short text.
func DecodeBytes(text []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return text, err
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
	// Rest reads what is left of such a line. It is valid for as long as Text is.
	Rest io.Reader
}

// Reader reads the whole line, however long, once.
func (l Line) Reader() io.Reader { return io.MultiReader(bytes.NewReader(l.Text), l.Rest) }

// Lines decodes r and yields each line as soon as it is whole, holding little more than
// limit bytes. A failure to read ends the sequence.
func Lines(r io.Reader, limit int) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		in := bufio.NewReader(Decode(r))
		var buffer bytes.Buffer
		for number := 1; ; number++ {
			rest := &restOfLine{in: in}
			buffer.Reset()
			_, err := buffer.ReadFrom(io.LimitReader(rest, int64(limit+len("\r\n"))))
			if err != nil {
				yield(Line{Number: number}, err)
				return
			}
			line := Line{Number: number, Text: bytes.TrimRight(buffer.Bytes(), "\r\n"), Rest: rest}
			if len(line.Text) > limit || !rest.ended {
				line.Err = TooLongError(limit)
			}
			blank := line.Err == nil && len(bytes.TrimSpace(line.Text)) == 0
			if !blank && !yield(line, nil) {
				return
			}
			if !rest.ended {
				if _, err := io.Copy(io.Discard, rest); err != nil {
					yield(Line{Number: number}, err)
					return
				}
			}
			if rest.last {
				return
			}
		}
	}
}

// restOfLine reads up to and with the next line feed, and waits for nothing past it.
type restOfLine struct {
	in          *bufio.Reader
	ended, last bool
}

func (r *restOfLine) Read(p []byte) (int, error) {
	if r.ended {
		return 0, io.EOF
	}
	if _, err := r.in.Peek(1); err != nil {
		r.ended, r.last = true, true
		return 0, err
	}
	ready, _ := r.in.Peek(min(len(p), r.in.Buffered()))
	if i := bytes.IndexByte(ready, '\n'); i >= 0 {
		ready, r.ended = ready[:i+1], true
	}
	return r.in.Discard(copy(p, ready))
}

// Duration reads a length of time such as 90s, 1h30m or 7d. It is negative if text is not one.
func Duration(text string) time.Duration {
	if digits, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(digits, 10, 16); err == nil {
			return time.Duration(days) * 24 * time.Hour
		}
	}
	if d, err := time.ParseDuration(text); err == nil {
		return d
	}
	return -1
}

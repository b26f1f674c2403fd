// Package transcript reads what coding agents keep of their conversations, and turns it into the events that their
// hooks would have been sent. The formats are the hosts' own affair, so a line of an unknown sort is passed over.
package transcript

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// A Step is a prompt, a call or a result.
type Step struct {
	// Host is named as in package hook, and Event is in its hook's format.
	Host  string
	Event jsonv.Value
	// Start is the folder that the conversation began in.
	Start string
	File  string
	Line  int
	Time  time.Time
	// Fault, if not nil, says why the line or the file could not be read. There is then no Event.
	Fault error
}

// A format is one host's.
type format struct {
	host string
	// folder is where it keeps its transcripts in the home. variable, if it is set, names what takes the place of moves there.
	folder, variable, moves string
	// begins reports whether a line shows a file to be of this format.
	begins func(line jsonv.Value) bool
	read   func(*conversation, jsonv.Value)
	// The names of its hook's events.
	prompted, before, after string
}

var formats = []*format{claudeCode, codex, gemini, copilot, opencode}

// Hosts names those whose transcripts can be read.
func Hosts() (names []string) {
	for _, f := range formats {
		names = append(names, f.host)
	}
	return names
}

// Folder returns where a host keeps its transcripts, or "" if that is not a host's name.
func Folder(host, home string) string {
	at := slices.Index(Hosts(), host)
	if at < 0 {
		return ""
	}
	f := formats[at]
	if moved := os.Getenv(f.variable); filepath.IsAbs(moved) {
		return filepath.Join(moved, strings.TrimPrefix(f.folder, f.moves))
	}
	return filepath.Join(home, f.folder)
}

// Files lists the transcripts at a path that have changed since a time, the oldest first.
func Files(path string, since time.Time) ([]string, error) {
	var files []string
	changed := map[string]time.Time{}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	err := filepath.WalkDir(path+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !isTranscript(entry.Name()) {
			return err
		}
		// A database's latest changes may be in a file beside it.
		if info, err := entry.Info(); err == nil && (!info.ModTime().Before(since) || entry.Name() == opencodeDatabase) {
			files, changed[file] = append(files, file), info.ModTime()
		}
		return nil
	})
	slices.SortStableFunc(files, func(a, b string) int { return changed[a].Compare(changed[b]) })
	return files, err
}

func isTranscript(name string) bool {
	return strings.HasSuffix(name, ".jsonl") || strings.HasSuffix(name, compressed) || name == opencodeDatabase ||
		strings.HasPrefix(name, "session-") && strings.HasSuffix(name, ".json")
}

const (
	compressed = ".jsonl.zst"
	// A line may hold a result twice, and an image, so it may be this many times as long as a call.
	lineFactor = 16
)

// Read yields the steps in some files. A call that a resumed conversation repeats from an earlier file comes once.
func Read(ctx context.Context, files []string, since time.Time, limits intent.Limits) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		seen := map[string]bool{}
		for _, file := range files {
			c := &conversation{file: file, seen: seen, open: map[string]jsonv.Value{}, done: map[string]bool{}}
			for line, fault := range c.lines(ctx, since, limits) {
				if fault != nil {
					c.steps = append(c.steps, Step{File: file, Line: c.line, Fault: fault})
				} else {
					c.take(line)
				}
				for _, s := range c.steps {
					if !yield(s) {
						return
					}
				}
				c.steps = c.steps[:0]
			}
		}
	}
}

// A conversation is one file, as far as it has been read.
type conversation struct {
	*format
	file                string
	line                int
	time                time.Time
	session, start, cwd string
	// subagent says that its prompts are another agent's.
	subagent bool
	steps    []Step
	// open holds the events of the calls that have had no result, and done has every call, by id.
	open map[string]jsonv.Value
	done map[string]bool
	// seen has the calls of all files, by id and arguments.
	seen map[string]bool
}

func (c *conversation) lines(ctx context.Context, since time.Time, limits intent.Limits) iter.Seq2[jsonv.Value, error] {
	longest, depth := lineFactor*limits.Bytes, 2*limits.Depth
	return func(yield func(jsonv.Value, error) bool) {
		in, err := os.Open(c.file)
		if err != nil {
			yield(jsonv.Value{}, err)
			return
		}
		defer in.Close()
		switch {
		case strings.HasSuffix(c.file, compressed):
			yield(jsonv.Value{}, errors.New("it is compressed; unpack a copy with zstd"))
		case strings.HasSuffix(c.file, ".db"):
			for text, err := range rows(ctx, c.file, since) {
				c.line++
				v, notJSON := jsonv.Parse(text, depth)
				if !yield(v, cmp.Or(err, notJSON)) {
					return
				}
			}
		case strings.HasSuffix(c.file, ".json"):
			c.line = 1
			text, err := textio.ReadAll(in, longest)
			v, notJSON := jsonv.Parse(text, depth)
			yield(v, cmp.Or(err, notJSON))
		default:
			for line, err := range textio.Lines(in, longest) {
				c.line = line.Number
				v, notJSON := jsonv.Parse(line.Text, depth)
				if !yield(v, cmp.Or(err, line.Err, notJSON)) {
					return
				}
			}
		}
	}
}

func (c *conversation) take(line jsonv.Value) {
	for i := 0; c.format == nil && i < len(formats); i++ {
		if formats[i].begins(line) {
			c.format = formats[i]
		}
	}
	if c.format != nil {
		c.at(line.Get("timestamp"))
		c.read(c, line)
	}
}

func (c *conversation) at(stamp jsonv.Value) {
	if t, err := time.Parse(time.RFC3339, stamp.Text); err == nil {
		c.time = t
	}
}

// enter notes the working directory, if it is given.
func (c *conversation) enter(dir string) {
	c.cwd = cmp.Or(dir, c.cwd)
	c.start = cmp.Or(c.start, c.cwd)
}

func (c *conversation) event(name string) jsonv.Value {
	return object("hook_event_name", name).With("session_id", jsonv.NewString(c.session)).With("cwd", jsonv.NewString(c.cwd))
}

func (c *conversation) add(event jsonv.Value) {
	c.steps = append(c.steps, Step{Host: c.host, Event: event, Start: c.start, File: c.file, Line: c.line, Time: c.time})
}

func (c *conversation) prompt(text string) {
	event := c.event(c.prompted).With("prompt", jsonv.NewString(text))
	if c.subagent {
		event = event.With("agent_id", jsonv.NewString("subagent"))
	}
	if text != "" {
		c.add(event)
	}
}

// call adds one that runs in a folder, or with "" in the conversation's.
func (c *conversation) call(id, tool string, args jsonv.Value, dir string) {
	if id != "" && c.done[id] {
		return
	}
	event := c.event(c.before).With("tool_name", jsonv.NewString(tool)).With("tool_input", args)
	if dir != "" {
		event = event.With("cwd", jsonv.NewString(dir))
	}
	c.open[id], c.done[id] = event, true
	key := fmt.Sprintf("%s %s %x", c.host, id, sha256.Sum256(args.Canonical()))
	if id == "" || !c.seen[key] {
		c.add(event)
	}
	c.seen[key] = true
}

func (c *conversation) result(id string, response jsonv.Value) {
	if event, ok := c.open[id]; ok && response.Kind > jsonv.Null {
		delete(c.open, id)
		c.add(event.With("hook_event_name", jsonv.NewString(c.after)).With("tool_response", response))
	}
}

func object(key, text string) jsonv.Value {
	return jsonv.NewObject([]string{key}, []jsonv.Value{jsonv.NewString(text)})
}

// textOf joins a message's content, which is a text or a list of parts.
func textOf(content jsonv.Value) string {
	if content.Kind == jsonv.String {
		return content.Text
	}
	var texts []string
	for _, part := range content.Items() {
		if text := part.Get("text"); text.Kind == jsonv.String {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, "\n")
}

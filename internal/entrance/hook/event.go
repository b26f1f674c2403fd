package hook

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/call"
)

// An event is what a host sent. Fields that are not known are ignored, since hosts add them.
type event struct {
	host   *Host
	stage  stage
	fields jsonv.Value
	// borrowed says that the host ran a hook which it found in Claude Code's settings.
	borrowed bool
	// fault, if not nil, is why it is bad input. fields then holds what could be salvaged.
	fault error
}

// textFields must be strings where they are given.
var textFields = []string{"hook_event_name", "session_id", "conversation_id", "tool_use_id", "tool_name", "cwd", "prompt", "attached"}

func readEvent(h *Host, in io.Reader, limits intent.Limits) *event {
	e := &event{host: h}
	in = textio.Decode(in)
	longest := min(gate.ResultFactor*int64(limits.Bytes), math.MaxInt32)
	input, err := io.ReadAll(io.LimitReader(in, longest+1))
	if len(input) > limits.Bytes && err == nil {
		err = e.checkLength(input, limits.Bytes, int(longest))
	}
	if err == nil {
		e.fields, err = call.ParseJSON(input, limits.Depth)
	}
	if err != nil {
		e.fields = salvage(io.MultiReader(bytes.NewReader(input), in))
	}
	e.host = e.sender()
	e.borrowed = e.host != h
	e.stage = e.host.stageOf(e.get("hook_event_name"))
	if err = cmp.Or(err, e.check()); err != nil {
		e.fault = fmt.Errorf("the hook's input: %w", err)
	}
	return e
}

// checkLength refuses input that is longer than a call may be, unless it is a result or a prompt with files in it.
func (e event) checkLength(input []byte, limit, longest int) error {
	e.fields = salvage(bytes.NewReader(input))
	if s := e.sender().stageOf(e.get("hook_event_name")); s != before && s != inSkill {
		limit = longest
	}
	if len(input) > limit {
		return fmt.Errorf("it is %w; send less, or raise --max-bytes", textio.TooLongError(limit))
	}
	// Each value takes far more memory than its text.
	return jsonv.CheckCount(input, limit/gate.ResultFactor)
}

// sender returns the host whose event it is. Others than Claude Code run the hooks in its settings.
func (e *event) sender() *Host {
	switch {
	case e.host != claudeCode:
	case cursor.stageOf(e.get("hook_event_name")) != unknownStage:
		return cursor
	case os.Getenv(copilot.ProjectVariable) != "" && e.get("timestamp") != "" && e.get("transcript_path") == "":
		return copilot
	}
	return e.host
}

// ShellEvent returns what the host sends before it runs a command line.
func (h *Host) ShellEvent(session, cwd, line string) []byte {
	return object(
		text("hook_event_name", h.CallEvent()), text(h.sessionKey, session), text("cwd", cwd),
		text("tool_name", h.shellTool), member{"tool_input", object(text("command", line))},
	).Literal()
}

// salvage finds whose an event is, however long or malformed the rest of it.
func salvage(in io.Reader) jsonv.Value {
	found, key, wanted := object(), "", []string{"hook_event_name", "tool_name", "timestamp", "transcript_path"}
	for s, isKey := range call.OuterStrings(bufio.NewReader(in)) {
		if isKey {
			key = s
		} else if strings.HasSuffix(key, "_id") && len(found.Keys()) < 32 || slices.Contains(wanted, key) {
			found = found.With(key, jsonv.NewString(s))
		}
	}
	return found
}

func (e *event) check() error {
	if e.fields.Kind != jsonv.Object {
		return fmt.Errorf("it is %s; send the event as one object", e.fields.Kind)
	}
	for _, key := range textFields {
		if kind := e.fields.Get(key).Kind; kind > jsonv.Null && kind != jsonv.String {
			return fmt.Errorf("%s is %s; it must be a string", key, kind)
		}
	}
	if e.stage == unknownStage {
		return fmt.Errorf("hook_event_name %q is not one that Bridle answers for %s; run `bridle hook install` with the right host",
			call.Shown(e.get("hook_event_name")), e.host.Name)
	}
	if (e.stage == before || e.stage == inSkill) && e.input().Kind != jsonv.Object {
		return errors.New("tool_input must be an object")
	}
	return nil
}

func (e *event) get(key string) string { return e.fields.Get(key).Text }

// session is the user's conversation. Copilot CLI gives each subagent another, which would know nothing of what that has seen.
func (e *event) session() string {
	if parent := e.get("parent_agent_id"); e.host == copilot && parent != "" {
		return parent
	}
	return e.get(e.host.sessionKey)
}

// isBarePatch reports whether the call is Copilot CLI's apply_patch, which it names Edit and gives a text for arguments.
func (e *event) isBarePatch() bool {
	return e.host == copilot && e.fields.Get("tool_input").Kind == jsonv.String &&
		slices.Contains([]string{"Edit", "apply_patch"}, e.get("tool_name"))
}

// tool names the tool. A space, which an MCP tool may have in its name, becomes an underscore.
func (e *event) tool() string {
	name := e.get("tool_name")
	if e.isBarePatch() {
		return "apply_patch"
	}
	switch e.get("hook_event_name") {
	case cursorShell:
		return cursor.shellTool
	case cursorMCP:
		name = "MCP:" + name
	}
	return strings.ReplaceAll(name, " ", "_")
}

// input returns the tool's arguments as the host has them.
func (e *event) input() jsonv.Value {
	if e.get("hook_event_name") == cursorShell {
		return object(member{"command", e.fields.Get("command")})
	}
	if e.isBarePatch() {
		return object(text("command", e.get("tool_input")))
	}
	return e.decoded("tool_input")
}

// decoded returns a field that Cursor may send as JSON within a string.
func (e *event) decoded(key string) jsonv.Value {
	v := e.fields.Get(key)
	if e.host == cursor && v.Kind == jsonv.String {
		if inner, err := jsonv.Parse([]byte(v.Text), intent.Limits{}.OrDefault().Depth); err == nil {
			return inner
		}
	}
	return v
}

// project returns the folder that the agent was started in, or "" if that is the working
// directory. An agent that changes folder must not change its store or its root.
func (e *event) project() string {
	if dir := os.Getenv(e.host.ProjectVariable); dir != "" {
		return dir
	}
	if roots := e.fields.Get("workspace_roots").Items(); e.host == cursor && len(roots) > 0 {
		return native(roots[0].Text)
	}
	return ""
}

// native turns the path of a file URL on Windows, such as /C:/src, into a path.
func native(path string) string {
	if rest := strings.TrimPrefix(path, "/"); filepath.VolumeName(rest) != "" {
		return rest
	}
	return path
}

package hook

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// try runs the installed line on a call that every policy forbids. Nothing runs the call itself.
func (h *Host) try(ctx context.Context, c *Checkup, root, program string) error {
	// A project's settings may be a stranger's. So the shell is given the line's words
	// quoted afresh, and no other program is run on their say.
	words := split(c.Command, func(name string) string {
		if strings.HasSuffix(name, "_PROJECT_DIR") {
			return root
		}
		return os.Getenv(name)
	})
	line, err := words.line()
	if err != nil || words == nil {
		return fmt.Errorf("the hook's line is more than one plain command%s", reinstall)
	}
	c.Policy = words.flag("--policy")
	if named, err := exec.LookPath(words[0]); err != nil || !SameFile(named, program) {
		return fmt.Errorf("the hook runs %s, which is missing or is not this program%s", words[0], reinstall)
	}
	ctx, cancel := context.WithTimeout(ctx, words.timeout())
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	if runtime.GOOS == "windows" {
		cmd = exec.CommandContext(ctx, words[0], words[1:]...)
	}
	if cmd.Dir = root; h.projectVariable != "" {
		cmd.Env = append(cmd.Environ(), h.projectVariable+"="+root)
	}
	c.Tried = "rm " + Quote(filepath.ToSlash(c.Files[0]))
	var complaint bytes.Buffer
	cmd.Stderr, cmd.Stdin = &complaint, bytes.NewReader(object(
		text("hook_event_name", h.eventAt(before)), text(h.sessionKey, "bridle-hook-doctor"), text("cwd", root),
		text("tool_name", h.shellTool), member{"tool_input", object(text("command", c.Tried))},
	).Literal())
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("the hook fails (%w), so no call can pass: %s", err, textio.Clip(strings.TrimSpace(complaint.String()), maxReason))
	}
	answer, _ := jsonv.Parse(out, settingsLimits.Depth) // What is not JSON is no denial.
	answer.Rewrite(func(_ []jsonv.Step, s string, _ bool) string {
		if strings.HasPrefix(s, blocked) && jsonv.Equal(answer, h.answers.deny(s)) {
			c.Denied = s
		}
		return s
	})
	if c.Denied == "" {
		return fmt.Errorf("the hook did not deny a forbidden call%s", reinstall)
	}
	return nil
}

// SameFile reports whether two paths lead to one file.
func SameFile(a, b string) bool {
	x, xErr := os.Stat(a)
	y, yErr := os.Stat(b)
	return xErr == nil && yErr == nil && os.SameFile(x, y)
}

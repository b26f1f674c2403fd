package hook

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/jsonv"
	"github.com/bridle/bridle/internal/textio"
)

// A Checkup is what was found out about the hook of one host.
type Checkup struct {
	Host string `json:"host"`
	OK   bool   `json:"ok"`
	// Files are the settings that hold the hook, and Command its line.
	Files   []string `json:"files"`
	Command string   `json:"command,omitzero"`
	// Tried is a forbidden shell command, and Denied what the hook said to it.
	Tried  string `json:"tried,omitzero"`
	Denied string `json:"denied,omitzero"`
	// Faults are the ways in which a call could get past the hook, or none could pass.
	Faults []string `json:"faults"`
	// Policy is the file that the command names, if any.
	Policy string `json:"policy,omitzero"`
}

// Check looks for the hook in the project's and the user's settings, and puts a forbidden call to
// it as the host would. It returns nil if there is none. program is the running binary.
func (h *Host) Check(ctx context.Context, root, home, program string) *Checkup {
	c := &Checkup{Host: h.Name}
	var found []entry
	for _, path := range h.hookFiles(root, home) {
		s, err := readSettings(path)
		if err != nil {
			c.Faults = append(c.Faults, err.Error())
			continue
		}
		if here := h.entries(s, program); here != nil {
			c.Files, found = append(c.Files, path), append(found, here...)
		}
		if at := s.root().at(strings.Split(h.off.key, ".")...); h.off.key != "" && jsonv.Equal(s.value(at), h.off.value) {
			c.Faults = append(c.Faults, fmt.Sprintf("%s turns hooks off; remove %s", path, h.off.key))
		}
	}
	if found == nil {
		return nil
	}
	c.Faults = append(c.Faults, h.faults(found)...)
	if at := slices.IndexFunc(found, func(e entry) bool { return e.event == h.eventAt(before) }); at >= 0 {
		c.Command, c.Policy = found[at].hook.Get("command").Text, found[at].command.flag("--policy")
		if err := h.try(ctx, c, found[at].command, root, program); err != nil {
			c.Faults = append(c.Faults, err.Error())
		}
	}
	c.OK = c.Faults == nil
	return c
}

// hookFiles are those that a hook may have been put in, by Install or by hand.
func (h *Host) hookFiles(root, home string) []string {
	files := []string{h.ProjectFile(root), filepath.Join(root, h.folder, h.userFile), h.UserFile(home)}
	slices.Sort(files)
	return slices.Compact(files)
}

const reinstall = "; run `bridle hook install` again"

// faults says how entries fall short of one sound hook for each event.
func (h *Host) faults(found []entry) (faults []string) {
	for _, t := range h.triggers {
		mine := slices.DeleteFunc(slices.Clone(found), func(e entry) bool { return e.event != t.name })
		switch {
		case len(mine) == 0:
			faults = append(faults, t.name+" has no hook"+reinstall)
		case len(mine) > 1:
			faults = append(faults, t.name+" has the hook more than once, so an approval is spent twice over; uninstall all but one")
		case h.weakness(mine[0]) != "":
			faults = append(faults, "the hook for "+t.name+" "+h.weakness(mine[0])+reinstall)
		}
	}
	return faults
}

func (h *Host) weakness(e entry) string {
	timeout := e.hook.Get("timeout")
	switch {
	case !slices.Contains([]string{"", "*", ".*"}, e.group.Get("matcher").Text) || e.hook.Get("if").Text != "":
		return "is for some calls alone"
	case slices.ContainsFunc([]string{"async", "asyncRewake", "once"}, func(key string) bool { return e.hook.Get(key).Text == "true" }):
		return "is not waited for each time"
	case !jsonv.Equal(e.hook.Get(h.closed.key), h.closed.value):
		return "lets a call run when it fails"
	case timeout.Kind != jsonv.Number || timeout.Float() < float64(e.command.timeout()/h.timeoutUnit):
		return "may be given up on before it denies"
	}
	return ""
}

// try runs the installed line on a call that every policy forbids. Nothing runs the call itself.
func (h *Host) try(ctx context.Context, c *Checkup, words command, root, program string) error {
	// A project's settings may be a stranger's, so no other program is run on their word.
	if named, err := exec.LookPath(words[0]); err != nil || !SameFile(named, program) {
		return fmt.Errorf("the hook runs %s, which is missing or is not this program%s", words[0], reinstall)
	}
	ctx, cancel := context.WithTimeout(ctx, words.timeout())
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", c.Command)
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

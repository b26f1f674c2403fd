package hooksetup

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/hook"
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

// Check looks for the hook in the project's, the user's and the managed settings, and puts a forbidden call to
// it as the host would. It returns nil if there is none. program is the running binary.
func Check(ctx context.Context, h *hook.Host, root, home, program string) *Checkup {
	c := &Checkup{Host: h.Name}
	if h.Setup.Plugin {
		c.findPlugin(h, root, home)
	} else {
		c.findHooks(h, root, home, program)
	}
	if c.Files == nil {
		return nil
	}
	if c.Command != "" || h.Setup.Plugin {
		if err := c.probe(ctx, h, root, program); err != nil {
			c.Faults = append(c.Faults, err.Error())
		}
	}
	c.OK = c.Faults == nil
	return c
}

// findHooks fills in all that the settings alone can tell.
func (c *Checkup) findHooks(h *hook.Host, root, home, program string) {
	var found []entry
	values := map[string]jsonv.Value{}
	for _, path := range h.HookFiles(root, home) {
		s, err := readAnySettings(path)
		if err != nil {
			c.Faults = append(c.Faults, err.Error())
			continue
		}
		here := entries(h, s, program)
		if here != nil {
			c.Files = append(c.Files, path)
			found = append(found, here...)
		}
		if here != nil && !h.Setup.Comments && !s.syntax.IsStandard() {
			c.Faults = append(c.Faults, fmt.Sprintf("%s has comments or final commas, so %s may ignore it; remove them", path, h.Name))
		}
		values[path] = s.value()
	}
	if found == nil {
		return
	}
	isManaged := slices.Contains(c.Files, h.ManagedFile(runtime.GOOS))
	for _, path := range h.HookFiles(root, home) {
		// A user's switch for all hooks does not reach managed ones.
		if key := offSwitch(h, values[path], found); key != "" && (!isManaged || key == h.Setup.SkipKey) {
			c.Faults = append(c.Faults, fmt.Sprintf("%s turns the hook off; remove %s", path, key))
		}
	}
	c.Faults = append(c.Faults, faultsOf(h, found)...)
	if h.Setup.Trust && !isManaged {
		c.Faults = append(c.Faults, distrust(found, root, h.UserFile(home))...)
	}
	if at := slices.IndexFunc(found, func(e entry) bool { return e.event == h.CallEvent() }); at >= 0 {
		c.Command = found[at].line()
	}
}

// offSwitch returns the key of a setting that keeps the host from running these hooks, or "".
func offSwitch(h *hook.Host, v jsonv.Value, found []entry) string {
	isOurs := func(name jsonv.Value) bool {
		return slices.ContainsFunc(found, func(e entry) bool { return name.Text == cmp.Or(e.value.Get("name").Text, e.line()) })
	}
	if off := h.Setup.Off; off.Key != "" && setting(v, off.Key).Text == off.Value.Text {
		return off.Key
	}
	if key := h.Setup.SkipKey; key != "" && slices.ContainsFunc(setting(v, key).Items(), isOurs) {
		return key
	}
	return ""
}

func setting(v jsonv.Value, dotted string) jsonv.Value {
	for key := range strings.SplitSeq(dotted, ".") {
		v = v.Get(key)
	}
	return v
}

const (
	reinstall = "; run `bridle hook install` again"
	twice     = " more than once, so an approval is spent twice over; uninstall all but one"
)

// faultsOf says how entries fall short of one sound hook for each event.
func faultsOf(h *hook.Host, found []entry) (faults []string) {
	for _, event := range h.Events() {
		mine := slices.DeleteFunc(slices.Clone(found), func(e entry) bool { return e.event != event })
		switch {
		case len(mine) == 0:
			faults = append(faults, event+" has no hook"+reinstall)
		case len(mine) > 1:
			faults = append(faults, event+" has the hook"+twice)
		case weakness(h, mine[0]) != "":
			faults = append(faults, "the hook for "+event+" "+weakness(h, mine[0])+reinstall)
		}
	}
	return faults
}

func weakness(h *hook.Host, e entry) string {
	timeout, closed := cmp.Or(e.value.Get("timeoutSec"), e.value.Get("timeout")), h.Setup.FailClosed
	switch {
	case !slices.Contains([]string{"", "*", ".*"}, e.group.Get("matcher").Text) || e.value.Get("if").Text != "":
		return "is for some calls alone"
	case slices.ContainsFunc([]string{"async", "asyncRewake", "once"}, func(key string) bool { return e.value.Get(key).Text == "true" }):
		return "is not waited for each time"
	case !jsonv.Equal(e.value.Get(closed.Key), closed.Value),
		closed.Key == "" && runtime.GOOS != "windows" && !strings.HasSuffix(e.line(), orDeny):
		return "lets a call run when it fails"
	case timeout.Kind != jsonv.Number || timeout.Float() < float64(e.command.timeout()/h.Setup.TimeoutUnit):
		return "may be given up on before it denies"
	}
	return ""
}

// probe runs the installed line on a call that every policy forbids. Nothing runs the call itself.
func (c *Checkup) probe(ctx context.Context, h *hook.Host, root, program string) error {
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
	cmd.Dir = root
	if h.ProjectVariable != "" {
		cmd.Env = append(cmd.Environ(), h.ProjectVariable+"="+root)
	}
	c.Tried = "rm " + hook.Quote(filepath.ToSlash(c.Files[0]))
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	cmd.Stdin = bytes.NewReader(h.ShellEvent("bridle-hook-doctor", root, c.Tried))
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("the hook fails (%w), so no call can pass: %s", err, textio.Clip(strings.TrimSpace(complaint.String()), 4000))
	}
	answer, _ := jsonv.Parse(out, settingsLimits.Depth) // What is not JSON is no denial.
	c.Denied = h.BlockReason(answer)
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

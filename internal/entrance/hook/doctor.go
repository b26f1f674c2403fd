package hook

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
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
	values := map[string]jsonv.Value{}
	for _, path := range h.hookFiles(root, home) {
		s, err := readSettings(path)
		if err != nil {
			c.Faults = append(c.Faults, err.Error())
			continue
		}
		here := h.entries(s, program)
		if here != nil {
			c.Files, found = append(c.Files, path), append(found, here...)
		}
		if here != nil && !h.comments && !s.syntax.IsStandard() {
			c.Faults = append(c.Faults, fmt.Sprintf("%s has comments or final commas, so %s may ignore it; remove them", path, h.Name))
		}
		values[path] = s.value()
	}
	if found == nil {
		return nil
	}
	for _, path := range h.hookFiles(root, home) {
		if key := h.offSwitch(values[path], found); key != "" {
			c.Faults = append(c.Faults, fmt.Sprintf("%s turns the hook off; remove %s", path, key))
		}
	}
	c.Faults = append(c.Faults, h.faults(found)...)
	if at := slices.IndexFunc(found, func(e entry) bool { return e.event == h.eventAt(before) }); at >= 0 {
		c.Command = found[at].hook.Get("command").Text
		if err := h.try(ctx, c, root, program); err != nil {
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

// offSwitch returns the key of a setting that keeps the host from running these hooks, or "".
func (h *Host) offSwitch(v jsonv.Value, found []entry) string {
	isOurs := func(name jsonv.Value) bool {
		return slices.ContainsFunc(found, func(e entry) bool { return name.Text == cmp.Or(e.hook.Get("name").Text, e.hook.Get("command").Text) })
	}
	switch config := v.Get("hooksConfig"); {
	case h == claudeCode && v.Get("disableAllHooks").Text == "true":
		return "disableAllHooks"
	case h == gemini && config.Get("enabled").Text == "false":
		return "hooksConfig.enabled"
	case h == gemini && slices.ContainsFunc(config.Get("disabled").Items(), isOurs):
		return "hooksConfig.disabled"
	}
	return ""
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
	case !jsonv.Equal(e.hook.Get(h.closed.key), h.closed.value),
		h.closed.key == "" && runtime.GOOS != "windows" && !strings.HasSuffix(e.hook.Get("command").Text, orDeny):
		return "lets a call run when it fails"
	case timeout.Kind != jsonv.Number || timeout.Float() < float64(e.command.timeout()/h.timeoutUnit):
		return "may be given up on before it denies"
	}
	return ""
}

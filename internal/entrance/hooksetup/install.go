// Package hooksetup puts Bridle's hook in a coding agent's settings, takes it out, and checks
// that it works. All that differs between hosts is in package hook's table.
package hooksetup

import (
	"cmp"
	"runtime"
	"slices"
	"strconv"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/entrance/hook"
)

// An entry is one of Bridle's hooks in a settings file.
type entry struct {
	file, event string
	command     command
	value       jsonv.Value
	// group is what the event lists: the hook itself, or a matcher group around it.
	group jsonv.Value
	place place
}

func (e entry) line() string { return lineIn(e.value) }

func lineIn(hook jsonv.Value) string {
	return cmp.Or(hook.Get("bash"), hook.Get("powershell"), hook.Get("command")).Text
}

// groupDepth is the length of a group's place: hooks, event, group.
const groupDepth = 3

func entries(h *hook.Host, s *settings, program string) (found []entry) {
	root := s.value()
	events, at := root.Get("hooks"), slices.Index(root.Keys(), "hooks")
	for i, groups := range events.Items() {
		for j, group := range groups.Items() {
			take := func(v jsonv.Value, within ...int) {
				if words := ownCommand(h, lineIn(v), program); words != nil {
					found = append(found, entry{s.path, events.Keys()[i], words, v, group, append(place{at, i, j}, within...)})
				}
			}
			if h.Setup.Flat {
				take(group)
				continue
			}
			for k, v := range group.Get("hooks").Items() {
				take(v, slices.Index(group.Keys(), "hooks"), k)
			}
		}
	}
	return found
}

func uninstall(h *hook.Host, s *settings, program string) {
	// From the end, so that the places of the others hold.
	for _, e := range slices.Backward(entries(h, s, program)) {
		p := e.place
		if len(p) > groupDepth && len(e.group.Get("hooks").Items()) == 1 && !s.commented(p[:groupDepth]) {
			p = p[:groupDepth] // Its group goes too, whatever matcher that has.
		}
		// So do an event and the hooks that held nothing else.
		for s.remove(p) && len(p) > 1 && len(p) <= groupDepth {
			p = p[:len(p)-1]
		}
	}
}

func object(key string, v jsonv.Value) jsonv.Value { return jsonv.Value{}.With(key, v) }

func list(items ...jsonv.Value) jsonv.Value { return jsonv.NewArray(items) }

func number(n int64) jsonv.Value {
	return jsonv.Value{Kind: jsonv.Number, Text: strconv.FormatInt(n, 10)}
}

func install(h *hook.Host, s *settings, words command) error {
	line, err := words.line()
	if err != nil {
		return err
	}
	wanted := hookValue(h, line, words, runtime.GOOS)
	found := entries(h, s, words[0])
	differs := func(e entry) bool { return !jsonv.Equal(e.value, wanted) }
	if len(found) == len(h.Events()) && faultsOf(h, found) == nil && !slices.ContainsFunc(found, differs) {
		return nil
	}
	uninstall(h, s, words[0])
	addHooks(h, s, wanted)
	return nil
}

func hookValue(h *hook.Host, line string, words command, system string) jsonv.Value {
	lineKey, timeoutKey := "command", "timeout"
	if h.Setup.ByShell {
		lineKey, timeoutKey = cmp.Or(map[string]string{"windows": "powershell"}[system], "bash"), "timeoutSec"
	}
	return object("type", jsonv.NewString("command")).With(lineKey, jsonv.NewString(line)).
		With(timeoutKey, number(int64(words.timeout()/h.Setup.TimeoutUnit))).With(h.Setup.FailClosed.Key, h.Setup.FailClosed.Value)
}

// addHooks adds one for each of the host's events.
func addHooks(h *hook.Host, s *settings, wanted jsonv.Value) {
	if !h.Setup.Flat {
		wanted = object("hooks", list(wanted)) // With no matcher, it is for every tool.
	}
	if h.Setup.Versioned && s.value().Get("version").Kind == jsonv.Missing {
		s.add(nil, "version", number(1))
	}
	for _, name := range h.Events() {
		root := s.value()
		switch events, event := slices.Index(root.Keys(), "hooks"), slices.Index(root.Get("hooks").Keys(), name); {
		case events < 0:
			s.add(nil, "hooks", object(name, list(wanted)))
		case event < 0:
			s.add(place{events}, name, list(wanted))
		default:
			s.add(place{events, event}, "", wanted)
		}
	}
}

// Install makes the settings file at path run a command for each of the host's events, in place
// of any earlier hook of Bridle's. The words are the program, "hook", the host's name and flags.
func Install(h *hook.Host, path string, words []string) (changed bool, err error) {
	if h.Setup.Plugin {
		return installPlugin(h, path, words)
	}
	return update(path, func(s *settings) error { return install(h, s, words) })
}

// Uninstall takes Bridle's hooks out of the settings file at path. program is the running binary.
func Uninstall(h *hook.Host, path, program string) (changed bool, err error) {
	if h.Setup.Plugin {
		return uninstallPlugin(h, path)
	}
	return update(path, func(s *settings) error {
		uninstall(h, s, program)
		return nil
	})
}

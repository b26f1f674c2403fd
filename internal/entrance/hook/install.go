package hook

import (
	"slices"
	"strconv"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// An entry is one of Bridle's hooks in a settings file.
type entry struct {
	event   string
	command command
	hook    jsonv.Value
	// group is what the event lists: the hook itself, or a matcher group around it.
	group jsonv.Value
	place place
}

// groupDepth is the length of a group's place: hooks, event, group.
const groupDepth = 3

func (h *Host) entries(s *settings, program string) (found []entry) {
	root := s.value()
	events, at := root.Get("hooks"), slices.Index(root.Keys(), "hooks")
	for i, groups := range events.Items() {
		for j, group := range groups.Items() {
			take := func(hook jsonv.Value, within ...int) {
				if words := h.ours(hook.Get("command").Text, program); words != nil {
					found = append(found, entry{events.Keys()[i], words, hook, group, append(place{at, i, j}, within...)})
				}
			}
			if h.flat {
				take(group)
				continue
			}
			for k, hook := range group.Get("hooks").Items() {
				take(hook, slices.Index(group.Keys(), "hooks"), k)
			}
		}
	}
	return found
}

func (h *Host) uninstall(s *settings, program string) {
	// From the end, so that the places of the others hold.
	for _, e := range slices.Backward(h.entries(s, program)) {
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

func number(n int64) jsonv.Value {
	return jsonv.Value{Kind: jsonv.Number, Text: strconv.FormatInt(n, 10)}
}

func (h *Host) install(s *settings, words command) error {
	line, err := words.line()
	if err != nil {
		return err
	}
	hook := object(text("type", "command"), text("command", line), member{"timeout", number(int64(words.timeout() / h.timeoutUnit))}, h.closed)
	found := h.entries(s, words[0])
	if len(found) == len(h.triggers) && h.faults(found) == nil && !slices.ContainsFunc(found, func(e entry) bool { return !jsonv.Equal(e.hook, hook) }) {
		return nil
	}
	if h.uninstall(s, words[0]); !h.flat {
		hook = object(member{"hooks", list(hook)}) // With no matcher, it is for every tool.
	}
	if h == cursor && s.value().Get("version").Kind == jsonv.Missing {
		s.add(nil, "version", number(1))
	}
	for _, t := range h.triggers {
		root := s.value()
		switch events, event := slices.Index(root.Keys(), "hooks"), slices.Index(root.Get("hooks").Keys(), t.name); {
		case events < 0:
			s.add(nil, "hooks", object(member{t.name, list(hook)}))
		case event < 0:
			s.add(place{events}, t.name, list(hook))
		default:
			s.add(place{events, event}, "", hook)
		}
	}
	return nil
}

// Install makes the settings file at path run a command for each of the host's events, in place
// of any earlier hook of Bridle's. The words are the program, "hook", the host's name and flags.
func (h *Host) Install(path string, words []string) (changed bool, err error) {
	return update(path, func(s *settings) error { return h.install(s, words) })
}

// Uninstall takes Bridle's hooks out of the settings file at path. program is the running binary.
func (h *Host) Uninstall(path, program string) (changed bool, err error) {
	return update(path, func(s *settings) error {
		h.uninstall(s, program)
		return nil
	})
}

func update(path string, change func(*settings) error) (bool, error) {
	s, err := readSettings(path)
	if err != nil {
		return false, err
	}
	old := s.bytes()
	if err := change(s); err != nil || slices.Equal(s.bytes(), old) {
		return false, err
	}
	return true, writeSettings(path, s.bytes())
}

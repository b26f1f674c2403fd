package hook

import (
	"slices"
	"strconv"

	"github.com/bridle/bridle/internal/jsonv"
)

// An entry is one of Bridle's hooks in a settings file.
type entry struct {
	event   string
	command command
	hook    jsonv.Value
	// group is what the event lists: the hook itself, or a matcher group around it.
	group jsonv.Value
	// holders lead from the file's root to the hook, each by the index of the next.
	holders []holder
}

type holder struct {
	span
	index int
}

func (h *Host) entries(s source, program string) (found []entry) {
	root := s.root()
	events := root.at("hooks")
	for i, event := range events.items {
		for j, group := range event.items {
			holders := []holder{{root, root.index("hooks")}, {events, i}, {event, j}}
			take := func(hook span, holders []holder) {
				v := s.value(hook)
				if words := h.ours(v.Get("command").Text, program); words != nil {
					found = append(found, entry{event.key, words, v, s.value(group), holders})
				}
			}
			if h.flat {
				take(group, holders)
				continue
			}
			for k, hook := range group.at("hooks").items {
				take(hook, append(slices.Clip(holders), holder{group.at("hooks"), k}))
			}
		}
	}
	return found
}

// without removes an entry, and with it whatever held nothing else.
func (s source) without(e entry) source {
	at := len(e.holders) - 1
	for at > 0 && len(e.holders[at].items) == 1 {
		at--
	}
	return s.remove(e.holders[at].span, e.holders[at].index)
}

func (h *Host) uninstall(s source, program string) source {
	for {
		found := h.entries(s, program)
		if found == nil {
			return s
		}
		s = s.without(found[0])
	}
}

func number(n int64) jsonv.Value {
	return jsonv.Value{Kind: jsonv.Number, Text: strconv.FormatInt(n, 10)}
}

func (h *Host) install(s source, words command) (source, error) {
	line, err := words.line()
	if err != nil {
		return "", err
	}
	hook := object(text("type", "command"), text("command", line), member{"timeout", number(int64(words.timeout() / h.timeoutUnit))}, h.closed)
	found := h.entries(s, words[0])
	if len(found) == len(h.triggers) && h.faults(found) == nil && !slices.ContainsFunc(found, func(e entry) bool { return !jsonv.Equal(e.hook, hook) }) {
		return s, nil
	}
	if s = h.uninstall(s, words[0]); !h.flat {
		hook = object(member{"hooks", list(hook)}) // With no matcher, it is for every tool.
	}
	if h == cursor && s.root().index("version") < 0 {
		s = s.add(s.root(), "version", number(1))
	}
	for _, t := range h.triggers {
		switch root := s.root(); {
		case root.index("hooks") < 0:
			s = s.add(root, "hooks", object(member{t.name, list(hook)}))
		case root.at("hooks").index(t.name) < 0:
			s = s.add(root.at("hooks"), t.name, list(hook))
		default:
			s = s.add(root.at("hooks", t.name), "", hook)
		}
	}
	return s, nil
}

// Install makes the settings file at path run a command for each of the host's events, in place
// of any earlier hook of Bridle's. The words are the program, "hook", the host's name and flags.
func (h *Host) Install(path string, words []string) (changed bool, err error) {
	return update(path, func(s source) (source, error) { return h.install(s, words) })
}

// Uninstall takes Bridle's hooks out of the settings file at path. program is the running binary.
func (h *Host) Uninstall(path, program string) (changed bool, err error) {
	return update(path, func(s source) (source, error) { return h.uninstall(s, program), nil })
}

func update(path string, change func(source) (source, error)) (bool, error) {
	old, err := readSettings(path)
	if err != nil {
		return false, err
	}
	s, err := change(old)
	if err != nil || s == old {
		return false, err
	}
	return true, writeSettings(path, s)
}

package local

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// A protectedPath is one of Machine.Protected.
type protectedPath struct {
	name string
	// self is the path, and tree that with all that is in it.
	self, tree paths.Zone
	// contents lists what is in it now, if it is a folder.
	contents func() []paths.Zone
}

func (s *survey) frame(cwd string) *paths.Frame {
	frame := paths.NewFrame(*s.host, cwd)
	frame.Link = func(p paths.Path) string { return s.look(p).target }
	return frame
}

func (s *survey) protect(names []string) (protected []*protectedPath) {
	frame := s.frame("")
	for _, name := range names {
		if name == "" {
			continue
		}
		place := frame.Locate(name)
		contents := func() (zones []paths.Zone) {
			for _, file := range s.below(place) {
				zones = append(zones, frame.Locate(file).Zones()...)
			}
			return zones
		}
		for _, zone := range place.Zones() {
			protected = append(protected, &protectedPath{name: name, self: zone, tree: zone.Tree(), contents: sync.OnceValue(contents)})
		}
	}
	return protected
}

func (m Machine) veto(s *survey) string {
	if s.overrun {
		return tooMany
	}
	frame, protected := s.frame(s.cwd), s.protect(m.Protected)
	for _, c := range s.commands {
		if isBridle(c, frame, protected) && changes(c.Words[1:]) {
			return "the call runs a Bridle command that changes what guards the agent; a person must run it"
		}
	}
	for _, f := range s.files {
		if s.overrun {
			break
		}
		for _, name := range s.readings(f) {
			place := frame.Locate(name)
			if place.Lost {
				place = frame.Locate(path.Clean(name))
			}
			for _, target := range protected {
				if (f.Effect != shell.Reads || !slices.Contains(m.Readable, target.name)) && s.harms(f, place, target) {
					return "the call touches " + target.name + ", which belongs to Bridle or its hook; a person must do that"
				}
			}
		}
	}
	if s.overrun {
		return tooMany
	}
	return ""
}

// readings tries the known end of an unresolved path in the folders that a variable most often holds.
func (s *survey) readings(f shell.File) []string {
	switch {
	case f.Path == "":
		return nil
	case f.Unresolved && strings.HasPrefix(f.Path, "./") && strings.Trim(f.Path, "./"+wild.All) != "":
		return []string{f.Path, s.host.Root + "/" + f.Path, "~/" + f.Path}
	}
	return []string{f.Path}
}

func (s *survey) harms(f shell.File, place paths.Place, target *protectedPath) bool {
	// A look at all the files of some sort, as in `wc -l *.yaml`, is not aimed at a protected one.
	broad := f.Effect == shell.Reads && strings.ContainsAny(path.Base(f.Path)[:1], wild.All)
	switch within := target.tree.Has(place); {
	case within == cond.True:
		return true
	case within == cond.Unknown && (!broad || !isRecursive(f.Path)) &&
		slices.ContainsFunc(target.contents(), func(z paths.Zone) bool { return z.Has(place) != cond.False }):
		return true
	case target.self.Has(place) != cond.False:
		return !broad
	case f.Effect == shell.Receives:
		return target.self.Under(place) && slices.ContainsFunc(place.Real, func(p paths.Path) bool { return !s.look(p).folder })
	}
	return (f.Effect == shell.Removes || f.Deep && s.leadsToState(place, target)) && target.self.Under(place)
}

// leadsToState reports whether a target is a folder, and a place is one within the home folder that lies outside the project.
// Going through it would read the keys. Going through the project or all of home is left to the policy.
func (s *survey) leadsToState(place paths.Place, target *protectedPath) bool {
	frame := s.frame("")
	isFolder := slices.ContainsFunc(frame.Locate(target.name).Real, func(p paths.Path) bool { return s.look(p).folder })
	belowHome := []paths.Pattern{{Anchor: paths.Home, Names: paths.Path{wild.Any, paths.Deep}}}
	return isFolder && !frame.InProject(place) && frame.Grants(belowHome, place)
}

func isRecursive(glob string) bool {
	return strings.Contains(glob, paths.Deep) || strings.Contains(glob, wild.Star+wild.Star)
}

// harmless lists Bridle's commands that change nothing which guards an agent. Every other command
// counts as a change, so that a new one is covered from the start.
var harmless = []string{
	"help", "version", "completion", "__complete", "status", "scan", "expr", "run", "result", "explain", "today", "watch",
	"hook doctor", "keys list", "approvals list", "approvals show",
	"policy check", "policy eval", "policy test", "policy diff", "policy suggest", "policy schema", "policy pending", "policy verify",
	"audit verify", "audit list", "audit show", "audit receipt", "audit export", "audit key", "audit checkpoint",
}

// isBridle knows the program by its name, or by its being protected.
func isBridle(c *shell.Command, frame *paths.Frame, protected []*protectedPath) bool {
	if c.Name == "" || c.Name == "bridle" {
		return c.Name != ""
	}
	program := c.Words[0].String()
	return strings.Contains(program, "/") &&
		slices.ContainsFunc(protected, func(p *protectedPath) bool { return p.self.Has(frame.Locate(program)) == cond.True })
}

// changes reports whether Bridle, given these arguments, may change something.
func changes(args []shell.Word) bool {
	var command []string
	// valued says that the word may be a flag's value. ended says that an unknown value may have been --, which ends the flags.
	dry, valued, ended := false, false, false
	for _, w := range args {
		text := w.String()
		switch {
		case text == "--", !w.Known() && (!valued || w.Splits()):
			return true
		case valued:
			valued, ended = false, ended || !w.Known()
		case text == "--help" || text == "-h":
			return ended
		case strings.HasPrefix(text, "--dry-run"):
			dry = text == "--dry-run"
		case strings.HasPrefix(text, "-"):
			valued = text != "--json" && text != "--exit-code" && !strings.Contains(text, "=")
		default:
			command = append(command, text)
			if slices.Contains(harmless, strings.Join(command, " ")) {
				return false
			}
		}
	}
	return command != nil && (command[0] != "guard" || !dry)
}

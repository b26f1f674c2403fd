package local

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// harmless lists Bridle's commands that change nothing which guards an agent. Any other is
// taken to, so that a new command is covered from the start.
var harmless = []string{
	"help", "version", "completion", "__complete", "status", "scan", "expr", "run", "result", "hook doctor", "keys list", "approvals list", "approvals show",
	"policy check", "policy eval", "policy test", "policy diff", "policy suggest", "policy schema", "policy pending", "policy verify",
	"audit verify", "audit list", "audit show", "audit receipt", "audit export", "audit key", "audit checkpoint",
}

// isBridle knows the program by its name, or by its being protected.
func isBridle(c *shell.Command, frame *paths.Frame, guarded []*protectedPath) bool {
	if c.Name == "" || c.Name == "bridle" {
		return c.Name != ""
	}
	program := c.Words[0].String()
	return strings.Contains(program, "/") && slices.ContainsFunc(guarded, func(w *protectedPath) bool { return w.self.Has(frame.Locate(program)) == cond.True })
}

// changes reports whether Bridle, given these arguments, may change something.
func changes(args []shell.Word) bool {
	var command []string
	// valued says that the word may be a flag's value, and ended that one such may have been --.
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
			if command = append(command, text); slices.Contains(harmless, strings.Join(command, " ")) {
				return false
			}
		}
	}
	return command != nil && (command[0] != "guard" || !dry)
}

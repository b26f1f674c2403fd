package hook

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
)

// shellTools run a command line, which is in one of commandArgs. They are known here so that
// Bridle's own files are protected whatever the policy declares, and where a server has it.
var (
	shellTools  = []string{"bash", "monitor", "powershell", "shell", "shell_command", "local_shell", "exec_command", "run_shell_command"}
	patchTools  = []string{"apply_patch", "applypatch"}
	commandArgs = []string{"command", "cmd"}
	// folderArgs move such a tool's command to another folder.
	folderArgs = []string{"dir_path", "directory", "workdir", "working_directory", "cwd"}
)

// A toolCall is a call in the form that is judged.
type toolCall struct {
	args jsonv.Value
	cwd  string
	// shell lists the arguments that are command lines.
	shell []cond.Path
}

// toolCall puts what the host's tools leave implicit where rules can see it: the folder that a
// command runs in, the line that a list of words amounts to, and the files that a path, a filter or a patch may lead to.
func (e *event) toolCall(root string, declared []cond.Path) (toolCall, error) {
	c := toolCall{args: e.input(), cwd: cmp.Or(native(e.get("cwd")), root), shell: declared}
	tool := strings.ToLower(e.tool())
	if !filepath.IsAbs(c.cwd) {
		return c, errors.New("cwd must be an absolute path")
	}
	if socket := c.args.Get("ws"); tool == "monitor" && socket.Kind == jsonv.Object {
		// It listens to an address, and runs nothing. A command that is missing would count as one that could be anything.
		c.args = c.args.With("url", socket.Get("url")).With("command", cmp.Or(c.args.Get("command"), jsonv.NewString("")))
	}
	if slices.Contains(shellTools, tool) {
		for _, name := range commandArgs {
			if c.args.Get(name).Kind != jsonv.Missing && !slices.Contains(c.shell, cond.Path(name)) {
				c.shell = append(slices.Clip(c.shell), cond.Path(name))
			}
		}
		if err := c.move(); err != nil {
			return c, err
		}
	}
	for _, argument := range c.shell {
		name := string(argument)
		if line, ok := lineOf(c.args.Get(name)); ok {
			c.args = c.args.With(name, jsonv.NewString(line))
		}
	}
	err := c.listFiltered(tool, e.host)
	if e.host == gemini && !slices.Contains(shellTools, tool) && !strings.HasPrefix(tool, "mcp_") {
		err = cmp.Or(err, c.listRewritten(tool, root))
	}
	return c, cmp.Or(err, c.listPatched(tool))
}

// named returns the arguments that may name files or commands. The text of a patch does neither.
func (c toolCall) named(tool string) jsonv.Value {
	if slices.Contains(patchTools, strings.ToLower(tool)) && c.shell == nil {
		return object(member{"paths", c.args.Get("paths")})
	}
	return c.args
}

func (c *toolCall) move() error {
	moved := ""
	for _, name := range folderArgs {
		switch dir := c.args.Get(name); {
		case dir.Kind <= jsonv.Null || dir.Kind == jsonv.String && (dir.Text == "" || dir.Text == moved):
		case dir.Kind != jsonv.String || moved != "" || strings.HasPrefix(dir.Text, "~"):
			return fmt.Errorf("argument %s leaves in doubt where the command runs; name one folder, with no ~", name)
		default:
			moved = dir.Text
		}
	}
	moved = native(moved)
	if filepath.IsAbs(moved) {
		c.cwd = moved
	} else if moved != "" {
		c.cwd = filepath.Join(c.cwd, moved)
	}
	return nil
}

// ownFolderArgs gives the argument that moves the command of a tool which is the same everywhere.
var ownFolderArgs = map[string]string{"exec_command": "workdir", "local_shell": "working_directory"}

// checkFolder refuses a folder in an argument that the tool is not known to have. Its
// client may ignore that one, and run the command in another folder than was judged.
func checkFolder(tool string, args jsonv.Value, known []string) error {
	if !slices.Contains(shellTools, strings.ToLower(tool)) {
		return nil
	}
	for _, name := range folderArgs {
		isOwn := name == ownFolderArgs[tool] || slices.Contains(known, name)
		if dir := args.Get(name); dir.Kind == jsonv.String && dir.Text != "" && !isOwn {
			return fmt.Errorf("the tool has no argument %s, so it is in doubt where the command runs; leave it out, and use cd", name)
		}
	}
	return nil
}

// lineOf returns the shell line that runs a list of words, if v is one.
func lineOf(v jsonv.Value) (string, bool) {
	if v.Kind != jsonv.Array {
		return "", false
	}
	var words []string
	for _, word := range v.Items() {
		if word.Kind != jsonv.String {
			return "", false
		}
		words = append(words, Quote(word.Text))
	}
	return strings.Join(words, " "), true
}

// quoted closes the quotes after a $, since hosts replace variables before a shell sees the
// line, and around a backslash, which fish reads within them.
var quoted = strings.NewReplacer(`'`, `'\''`, `$`, `$''`, `\`, `'\\'`)

// Quote returns a word as a POSIX shell must be given it.
func Quote(word string) string {
	if word != "" && !strings.ContainsFunc(word, func(r rune) bool { return !call.IsToolChar(r) }) {
		return word
	}
	return "'" + quoted.Replace(word) + "'"
}

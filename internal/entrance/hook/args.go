package hook

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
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
// command runs in, the line that a list of words amounts to, and the files of a patch.
func (e *event) toolCall(root string, declared []cond.Path) (toolCall, error) {
	c, tool := toolCall{args: e.input(), cwd: cmp.Or(native(e.get("cwd")), root), shell: declared}, strings.ToLower(e.tool())
	if !filepath.IsAbs(c.cwd) {
		return c, errors.New("cwd must be an absolute path")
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
	return c, c.listPatched(tool)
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
	if moved = native(moved); filepath.IsAbs(moved) {
		c.cwd = moved
	} else if moved != "" {
		c.cwd = filepath.Join(c.cwd, moved)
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

// listPatched sets the argument "paths" to the files that a patch names. Codex also applies
// a patch that is given to its shell.
func (c *toolCall) listPatched(tool string) error {
	isPatch := slices.Contains(patchTools, tool)
	var paths []jsonv.Value
	for i, arg := range c.args.Items() {
		inShell := slices.Contains(c.shell, cond.Path(c.args.Keys()[i])) && (strings.Contains(arg.Text, "apply_patch") || strings.Contains(arg.Text, "applypatch"))
		if isPatch || inShell {
			named, err := patched(arg.Text)
			if err != nil && isPatch {
				return err
			}
			paths = append(paths, named...)
		}
	}
	if paths != nil {
		c.args = c.args.With("paths", list(paths...))
	} else if isPatch {
		return errors.New("the patch names no file; begin each change with a line such as *** Update File: PATH")
	}
	return nil
}

var (
	fileHeaders  = []string{"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"}
	otherHeaders = []string{"*** Begin Patch", "*** End Patch", "*** End of File"}
)

// patched returns the files of a patch. An indented header counts too: it may be a line of
// context, but Codex reads some as headers.
func patched(patch string) (paths []jsonv.Value, err error) {
	number := 0
	for line := range strings.Lines(patch) {
		number++
		bare := strings.TrimSpace(line)
		if at := slices.IndexFunc(fileHeaders, func(h string) bool { return strings.HasPrefix(bare, h) }); at >= 0 {
			path := strings.TrimPrefix(bare[len(fileHeaders[at]):], " ")
			for _, reading := range slices.Compact([]string{path, strings.TrimSpace(path)}) {
				paths = append(paths, jsonv.NewString(reading))
			}
		} else if strings.HasPrefix(line, "***") && !slices.Contains(otherHeaders, bare) && err == nil {
			err = fmt.Errorf("line %d of the patch is a header that Bridle does not know; use Add File, Update File, Delete File or Move to", number)
		}
	}
	return paths, err
}

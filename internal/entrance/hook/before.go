package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
)

// judge answers a call that the host is about to run.
func (r *run) judge(ctx context.Context) (answer jsonv.Value, err error) {
	if r.fault != nil {
		_, err := r.Gate.Reject(ctx, "", r.fault).Wait()
		return answer, err
	}
	if err := r.catchUp(ctx); err != nil {
		return answer, err
	}
	d, err := r.decide(ctx)
	if err != nil {
		return answer, err
	}
	args, answers := r.input(), r.host.answers
	switch {
	case d.Action == intent.Allow:
		answer = answers.pass
	case d.Action == intent.Redact:
		args = jsonv.Own(d.Args)
		answer = answers.rewrite(explain(d), args)
	case d.Action == intent.Hold && d.Code == intent.CodeAskUser && r.asks():
		answer = answers.ask(explain(d))
	default:
		return answers.deny(explain(d)), nil
	}
	return answer, r.notes.write(r.notes.call(r.event, r.Gate.Store(), args), d.Record)
}

func (r *run) decide(ctx context.Context) (intent.Decision, error) {
	declared, _ := r.Policy.Files(r.tool())
	c, doubt := r.toolCall(r.Machine.Root, declared)
	host := r.Machine.Describe(r.tool(), c.named(r.tool()), c.cwd, c.shell)
	host.Asks = r.asks()
	if doubt != nil {
		host.Veto = cmp.Or(host.Veto, doubt.Error())
	}
	in := intent.Intent{Session: r.session(), Tool: r.tool(), Args: c.args.Literal(), Cwd: c.cwd, Host: host}
	return r.Gate.GuardTyped(ctx, in, func(m call.Mask) bool {
		// A host may merge the new arguments into the old, where a masked key would live on.
		return r.host.answers.rewrite != nil && jsonv.Equal(c.args, r.input()) && slices.Equal(jsonv.Own(m.Args).Keys(), c.args.Keys())
	})
}

// catchUp tells the session of a result whose own hook failed.
func (r *run) catchUp(ctx context.Context) error {
	note := r.notes.unread(r.event)
	if _, err := os.Stat(note); err != nil {
		return unlessMissing(err)
	}
	if err := r.Gate.Unread(ctx, intent.Event{Session: r.session()}); err != nil {
		return fmt.Errorf("reporting an earlier result: %w", err)
	}
	return unlessMissing(os.Remove(note))
}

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
	c := toolCall{args: e.input(), cwd: cmp.Or(native(e.get("cwd")), root), shell: declared}
	tool := strings.ToLower(e.tool())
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
	moved = native(moved)
	if filepath.IsAbs(moved) {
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
		isLine := slices.Contains(c.shell, cond.Path(c.args.Keys()[i]))
		if isPatch || isLine && slices.ContainsFunc(patchTools, func(name string) bool { return strings.Contains(arg.Text, name) }) {
			named, err := patched(arg.Text)
			if err != nil && isPatch {
				return err
			}
			paths = append(paths, named...)
		}
	}
	if paths != nil {
		c.args = c.args.With("paths", jsonv.NewArray(paths))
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

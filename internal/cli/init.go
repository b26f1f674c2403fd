package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/bridle/bridle/internal/hook"
)

type initCmd struct {
	Output string `default:"guard.yaml" placeholder:"FILE" help:"Where to write the policy, or - to print it. Default: guard.yaml."`
}

func (c *initCmd) Run(a *app) error {
	return c.write(a, hook.Starter, "bridle hook install HOST --policy "+hook.Quote(c.Output))
}

// write saves a policy in a new file, and names the command to run next.
func (c *initCmd) write(a *app, policy, next string) error {
	if isStdin(c.Output) {
		a.text(policy)
		return nil
	}
	f, err := os.OpenFile(c.Output, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is; name another file with --output", c.Output)
	} else if err != nil {
		return err
	}
	_, err = f.WriteString(policy)
	if err = cmp.Or(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(c.Output)) // Part of a policy may load, and grant more than the whole.
	}
	if a.JSON {
		printJSON(a.printer, map[string]string{"file": c.Output})
		return nil
	}
	a.line("Wrote %s. Read it, and then run:", c.Output)
	a.line("  %s", next)
	return nil
}

package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"
)

// Confirming holds the flag of a command that shows what it will do, and asks.
type Confirming struct {
	Yes bool `short:"y" help:"Do not ask for confirmation."`
}

// confirm shows a change and asks. With no answer, as at the end of input, it fails.
func (c Confirming) confirm(a *app, question string, show func(*printer)) error {
	p := a.forPerson(!c.Yes && isTerminal(os.Stdin))
	show(p)
	if err := p.flush(); err != nil || c.Yes || agrees(question) {
		return err
	}
	a.notef("Nothing was changed. Answer y, or give --yes.")
	return exitFailed
}

// forPerson returns a printer that the person sees, if they are about to be asked, and that leaves JSON output whole.
func (a *app) forPerson(asking bool) *printer {
	if a.JSON || asking && !isTerminal(os.Stdout) {
		return &printer{out: bufio.NewWriter(os.Stderr)}
	}
	return a.printer
}

func agrees(question string) bool {
	fmt.Fprint(os.Stderr, question+" [y/N] ")
	line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	reply := strings.ToLower(strings.TrimSpace(line))
	return reply == "y" || reply == "yes"
}

package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/proof/sshsig"
)

// Signing holds the flags of a command that a person signs with.
type Signing struct {
	SSHKey string `name:"ssh-key" required:"" env:"BRIDLE_SSH_KEY" placeholder:"FILE" help:"Your private key, or the .pub file of one in ssh-agent."`
	Yes    bool   `short:"y" help:"Do not ask for confirmation."`
}

// sign shows what is to be signed and asks, if there is a person to ask. The statement is drafted
// after that, so that the time taken to read is not taken from its life.
func (s Signing) sign(a *app, namespace string, show func(*printer) error, draft func() ([]byte, error)) (intent.Signed, error) {
	ask := isTerminal(os.Stdin) && !s.Yes
	p := a.printer
	if a.JSON || ask && !isTerminal(os.Stdout) {
		p = &printer{out: bufio.NewWriter(os.Stderr)}
	}
	if err := errors.Join(show(p), p.flush()); err != nil {
		return intent.Signed{}, err
	}
	if ask {
		fmt.Fprint(os.Stderr, "Sign it? [y/N] ")
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		if line = strings.ToLower(strings.TrimSpace(line)); line != "y" && line != "yes" {
			a.notef("Nothing was signed.")
			return intent.Signed{}, exitFailed
		}
	}
	statement, err := draft()
	if err != nil {
		return intent.Signed{}, err
	}
	p.line("Statement, in the namespace %s", namespace)
	p.line("%s", string(statement))
	if err := p.flush(); err != nil {
		return intent.Signed{}, err
	}
	signature, err := sshsig.Key{Path: s.SSHKey, Passphrase: passphrase}.Sign(namespace, statement)
	return intent.Signed{Statement: string(statement), Signature: signature}, err
}

func passphrase() ([]byte, error) {
	if text, ok := os.LookupEnv("BRIDLE_SSH_PASSPHRASE"); ok {
		return []byte(text), nil
	}
	if !isTerminal(os.Stdin) {
		return nil, errors.New("there is no terminal to ask on; add the key with ssh-add, or set BRIDLE_SSH_PASSPHRASE")
	}
	fmt.Fprint(os.Stderr, "Passphrase: ")
	defer fmt.Fprintln(os.Stderr)
	return term.ReadPassword(int(os.Stdin.Fd()))
}

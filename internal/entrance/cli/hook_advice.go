package cli

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/entrance/hooksetup"
	"github.com/bridle/bridle/internal/entrance/personal"
	"github.com/bridle/bridle/internal/proof/sshsig"
)

// advise words, for a model to pass on, the command that approves a request from any folder. data is the store's folder.
// A database's address is not for a model.
func (a *app) advise(s site, data, id string) string {
	var flags []string
	where := "in their own terminal"
	switch {
	case a.Server != "":
		flags, where = []string{"--server", a.Server}, where+", with their own key in BRIDLE_API_KEY"
	case a.Database != "":
		where += ", with the store's address in BRIDLE_DATABASE"
	default:
		flags = []string{"--data", absolute(data)}
	}
	if a.KeyFile != "" && a.Server == "" {
		flags = append(flags, "--key-file", absolute(a.KeyFile))
	}
	line := func(command ...string) string {
		words := slices.Concat([]string{programName()}, command, flags)
		for i, word := range words {
			words[i] = hook.Quote(word)
		}
		return "`" + textio.Visible(strings.Join(words, " ")) + "`"
	}
	var people []intent.Identity
	if s.local != nil { // A server does not tell an agent who they are.
		people, _ = s.Identities(a.ctx) // Without them the advice is just less exact.
		people = slices.DeleteFunc(people, func(p intent.Identity) bool { return p.Holder != intent.Human })
	}
	approve, key := []string{"approvals", "approve", id}, signingKey(people)
	if home, err := a.home(); err == nil && key == "" && len(people) == 0 && s.local != nil {
		key = personal.SSHKey(home) // A store from before the set-up does not know it yet.
	}
	if key != "" {
		approve = append(approve, "--ssh-key", key)
	}
	advice := "run " + line(approve...) + " " + where + "."
	switch {
	case s.local == nil || len(people) > 0:
		return advice
	case key == "":
		return advice + " Nobody can approve yet, so first they need an SSH key, as from `ssh-keygen`, and to enrol it with keys add."
	}
	public := strings.TrimSuffix(key, ".pub") + ".pub"
	return advice + " Nobody can approve yet, so first they run " + line("keys", "add", "me", "--human", "--ssh-key", public) + "."
}

// programName is how a person starts this program.
func programName() string {
	self, err := program()
	if onPath, _ := exec.LookPath("bridle"); err != nil || hooksetup.SameFile(onPath, self) {
		return "bridle"
	}
	return self
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path) // It fails only with no working directory.
	return cmp.Or(whole, path)
}

// signingKey returns this user's SSH key that one of people has, or with no people any, or else "". It reads public keys alone.
func signingKey(people []intent.Identity) string {
	if named := os.Getenv("BRIDLE_SSH_KEY"); named != "" {
		return absolute(named)
	}
	home, _ := os.UserHomeDir()
	folder := filepath.Join(home, ".ssh")
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		private, isPublic := strings.CutSuffix(path, ".pub")
		if !isPublic {
			continue
		}
		text, _ := textio.ReadFile(path, 1<<16) // What cannot be read is no key.
		key, err := sshsig.PublicKey(string(text))
		enrolled := slices.ContainsFunc(people, func(p intent.Identity) bool { return slices.Contains(p.SSHKeys, key) })
		if err != nil || !enrolled && (len(people) > 0 || !strings.HasPrefix(entry.Name(), "id_")) {
			continue
		}
		if _, err := os.Stat(private); err != nil {
			return path // The private key may be in ssh-agent.
		}
		return private
	}
	return ""
}

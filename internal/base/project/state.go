package project

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Personal is the folder of a person's set-up, whether or not they have one. Projects' own stores lie beside it.
// All are outside the project, so that they are neither committed nor among the files that an agent works on.
type Personal string

// FindPersonal returns the one in the user's state directory.
func FindPersonal() (Personal, error) {
	state, err := stateDir()
	return Personal(filepath.Join(state, "bridle", "personal")), err
}

func stateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%, which does not roam
	case "darwin":
		return os.UserConfigDir() // Application Support
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// Exists reports whether the person has been set up.
func (p Personal) Exists() bool { return HasStore(string(p)) }

// HasStore reports whether a folder holds a store.
func HasStore(dir string) bool { return exists(filepath.Join(dir, "bridle.db")) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Name tells the project at a root from every other, and can be a file's.
func Name(root string) string {
	sum := sha256.Sum256([]byte(root))
	_, name := filepath.Split(root)
	return fmt.Sprintf("%s-%x", name, sum[:6])
}

// Own returns the folder that a root's own store is in, if it has one.
func (p Personal) Own(root string) string { return filepath.Join(filepath.Dir(string(p)), Name(root)) }

// joined marks a project's own store as no longer its default.
const joined = "joined"

// Keeps reports whether a folder holds a project's own store that is still its default.
func Keeps(dir string) bool { return HasStore(dir) && !exists(filepath.Join(dir, joined)) }

// Join has the project with this store use the person's from now on. Its own stays as it is.
func Join(dir string) error { return os.WriteFile(filepath.Join(dir, joined), nil, 0o600) }

// DataDir returns the folder of the store for a root. One that exists is kept, with its freezes and balances: the
// root's own, or else its repository's. Otherwise it is the person's, if there is one and it is signed with the key
// file that is named, if any; and failing that, the repository's own is to be made.
func (p Personal) DataDir(root, keyFile string) string {
	if own := p.Own(root); Keeps(own) {
		return own
	}
	shared := p.Own(Main(root))
	if Keeps(shared) || !p.Exists() || keyFile != "" && filepath.Dir(keyFile) != string(p) {
		return shared
	}
	return string(p)
}

// Stores lists the person's store and every project's own.
func (p Personal) Stores() (dirs []string) {
	entries, _ := os.ReadDir(filepath.Dir(string(p))) // There may be none yet.
	for _, entry := range entries {
		if dir := filepath.Join(filepath.Dir(string(p)), entry.Name()); HasStore(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// DataDir is the method of the user's own Personal, for the working directory.
func DataDir(keyFile string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	p, err := FindPersonal()
	return p.DataDir(root, keyFile), err
}

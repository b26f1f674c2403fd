// Package project finds the project that Bridle runs in, and where its state lives.
package project

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bridle/bridle/internal/base/textio"
)

// Root returns the Git root that encloses the working directory, or else that directory.
func Root() (string, error) {
	start, err := os.Getwd()
	if err == nil {
		start, err = filepath.EvalSymlinks(start)
	}
	if err != nil {
		return "", err
	}
	return RootOf(start), nil
}

// RootOf returns the Git root that encloses a folder, or else that folder.
func RootOf(start string) string {
	for dir := start; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return start
		}
	}
}

// Main returns the root of the repository that a Git worktree belongs to. For any other root it returns that root.
// The repository must name the worktree too, so that a folder cannot claim another's store or trust.
func Main(root string) string {
	entry := pathIn(filepath.Join(root, ".git"), "gitdir:")
	if entry == "" || filepath.Base(filepath.Dir(entry)) != "worktrees" ||
		pathIn(filepath.Join(entry, "gitdir"), "") != filepath.Join(root, ".git") {
		return root
	}
	repository := filepath.Dir(filepath.Dir(entry))
	switch {
	case filepath.Base(repository) == ".git":
		return filepath.Dir(repository)
	case exists(filepath.Join(repository, "HEAD")): // It is bare.
		return repository
	}
	return root
}

// Worktrees lists the roots of a project: the main one, and those of its Git worktrees.
func Worktrees(root string) []string {
	roots := []string{Main(root)}
	for _, folder := range []string{filepath.Join(roots[0], ".git", "worktrees"), filepath.Join(roots[0], "worktrees")} {
		entries, _ := os.ReadDir(folder) // Most projects have none.
		for _, entry := range entries {
			if other := filepath.Dir(pathIn(filepath.Join(folder, entry.Name(), "gitdir"), "")); Main(other) == roots[0] {
				roots = append(roots, other)
			}
		}
	}
	return roots
}

// pathIn returns the path that one of Git's files holds after a prefix, without links, or "" if it names nothing.
func pathIn(file, prefix string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, err := textio.ReadFile(file, 8<<10)
	path, ok := strings.CutPrefix(string(text), prefix)
	if err != nil || !ok {
		return ""
	}
	path = strings.TrimSpace(path)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	path, _ = filepath.EvalSymlinks(path)
	return path
}

package hook

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// geminiPaths are the arguments that Gemini CLI may rewrite after its hook has answered.
var geminiPaths = []string{"file_path", "dir_path", "absolute_path", "path", "paths", "include"}

// maxEscapes is how often a path may have been escaped. Gemini CLI undoes that a few times on its way to a file.
const maxEscapes = 8

// listRewritten turns such an argument into the list of all that it may come to mean, where that is more than it says.
func (c *toolCall) listRewritten(tool, root string) error {
	for _, name := range geminiPaths {
		given := textsOf(c.args.Get(name))
		var all []string
		for _, path := range given {
			all = append(all, readings(path)...)
		}
		if tool == "replace" && name == "file_path" && len(given) == 1 && c.args.Get("old_string").Text != "" {
			found, err := bySuffix(all, c.cwd, root)
			if err != nil {
				return err
			}
			all = append(all, found...)
		}
		if len(all) > len(given) {
			c.args = c.args.With(name, jsonv.NewStrings(all))
		}
	}
	return nil
}

// readings returns a path as it is, with no NUL, with no leading @, and with each %XX decoded.
func readings(path string) []string {
	all := []string{path, strings.ReplaceAll(path, "\x00", "")}
	if bare, ok := strings.CutPrefix(all[1], "@"); ok && strings.TrimLeft(bare, `/\`) != "" {
		all = append(all, strings.TrimLeft(bare, `/\`))
	}
	all = slices.Compact(all)
	for _, text := range all { // What is appended is not gone through.
		for range maxEscapes {
			plain, err := url.PathUnescape(text)
			if err != nil || plain == text {
				break
			}
			text = strings.ToValidUTF8(plain, "?")
			all = append(all, text)
		}
	}
	return all
}

// maxSearched bounds the files that bySuffix looks at.
const maxSearched = 20_000

// bySuffix returns the files that replace may take for a relative path at which there is none: those whose own paths end in it.
func bySuffix(readings []string, cwd, root string) (found []string, err error) {
	exists := func(path string) bool {
		_, err := os.Stat(filepath.Join(cwd, path))
		return err == nil
	}
	if filepath.IsAbs(readings[0]) || len(readings) == 1 && exists(readings[0]) {
		return nil, nil
	}
	searched := 0
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, _ error) error { // What cannot be listed cannot be found.
		searched++
		if searched > maxSearched {
			return fmt.Errorf("the project has more than the %d files that are searched for it", maxSearched)
		}
		fits := func(path string) bool {
			path = strings.ReplaceAll(path, `\`, "/")
			return filepath.Base(path) == filepath.Base(file) && strings.HasSuffix(filepath.ToSlash(file), path)
		}
		if entry != nil && !entry.IsDir() && slices.ContainsFunc(readings, fits) {
			found = append(found, file)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("file_path may be short for another, and %w; give the file's absolute path", err)
	}
	return found, nil
}

package hook

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/shell"
)

// listPatched sets the argument "paths" to the files that a patch names. Codex also applies
// a patch that is given to its shell.
func (c *toolCall) listPatched(tool string) error {
	isPatch := slices.Contains(patchTools, tool)
	var paths []string
	for i, arg := range c.args.Items() {
		isLine := slices.Contains(c.shell, cond.Path(c.args.Keys()[i]))
		if !isPatch && (!isLine || !slices.ContainsFunc(patchTools, func(name string) bool { return strings.Contains(arg.Text, name) })) {
			continue
		}
		named, err := patched(arg.Text)
		if !isPatch { // The line may hold other text that looks like a header.
			named, err = placed(named, arg.Text)
		}
		if err != nil {
			return err
		}
		paths = append(paths, named...)
	}
	if paths != nil {
		c.args = c.args.With("paths", jsonv.NewStrings(paths))
	} else if isPatch {
		return errors.New("the patch names no file; begin each change with a line such as *** Update File: PATH")
	}
	return nil
}

// maxPlaced bounds the paths of a patch in a line, which grow as its files times its folders.
const maxPlaced = 10_000

// placed returns the files of a patch as seen from each folder in which a line may apply it.
func placed(files []string, line string) (paths []string, err error) {
	var folders []string
	parsed := shell.Parse(line)
	for _, c := range parsed.Commands {
		for _, folder := range c.Folders {
			if !slices.Contains(patchTools, c.Name) || files == nil || slices.Contains(folders, folder.Path) {
				continue
			}
			folders = append(folders, folder.Path)
			if folder.Unresolved || wild.Has(folder.Path) || len(folders)*len(files) > maxPlaced {
				return nil, errors.New("the folder in which the patch is applied is in doubt; leave out cd, and give paths from the project")
			}
		}
	}
	if folders == nil {
		start, _, _ := strings.Cut(line, "***")
		if files != nil && parsed.Doubt != 0 && slices.ContainsFunc(strings.FieldsFunc(start, isNoLetter), isMove) {
			return nil, errors.New("the line changes folder before a patch, and cannot be followed; give the patch to apply_patch alone")
		}
		return files, nil
	}
	for _, folder := range folders {
		for _, file := range files {
			if folder != "" && folder != "." && !filepath.IsAbs(file) {
				file = folder + "/" + file // It is not cleaned, since .. may come after a link.
			}
			paths = append(paths, file)
		}
	}
	return paths, nil
}

func isNoLetter(r rune) bool { return r < 'a' || r > 'z' }

func isMove(word string) bool { return word == "cd" || word == "pushd" }

var (
	fileHeaders  = []string{"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"}
	otherHeaders = []string{"*** Begin Patch", "*** End Patch", "*** End of File"}
)

// patched returns the files of a patch. An indented header counts too: it may be a line of
// context, but Codex reads some as headers.
func patched(patch string) (paths []string, err error) {
	number := 0
	for line := range strings.Lines(patch) {
		number++
		bare := strings.TrimSpace(line)
		if at := slices.IndexFunc(fileHeaders, func(h string) bool { return strings.HasPrefix(bare, h) }); at >= 0 {
			path := strings.TrimPrefix(bare[len(fileHeaders[at]):], " ")
			paths = append(paths, slices.Compact([]string{path, strings.TrimSpace(path)})...)
			continue
		}
		known := slices.Contains(otherHeaders, bare) || strings.HasPrefix(bare, "*** Environment ID:")
		if strings.HasPrefix(line, "***") && !known && err == nil {
			err = fmt.Errorf("line %d of the patch is a header that Bridle does not know; use Add File, Update File, Delete File or Move to", number)
		}
	}
	return paths, err
}

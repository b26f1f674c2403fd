package policyset

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
)

// IsDocument reports whether a file that is found in a folder is read as a policy.
func IsDocument(path string) bool { return hasExtension(path) && !IsTests(path) }

func hasExtension(path string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// readFile is Read on a file, of whichever kind it is.
func readFile(path string, limits intent.Limits) (*Item, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(path, f, "", limits)
}

// ReadFolder loads every document under dir, leaving out hidden files and folders. If some
// have faults it returns the others too, with a doc.Problems.
func ReadFolder(dir string, limits intent.Limits) (items []*Item, _ error) {
	var problems doc.Problems
	root := dir + string(filepath.Separator) // which follows a link
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && path != root && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if err == nil && !hidden && entry.Type() == fs.ModeSymlink {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				return fmt.Errorf("%s is a link to a folder, which is not followed; put the folder itself there", path)
			}
		}
		if err != nil || hidden || entry.IsDir() || !IsDocument(path) {
			return err
		}
		it, err := readFile(path, limits)
		if faults, ok := errors.AsType[doc.Problems](err); ok {
			problems, err = append(problems, faults...), nil
		} else if err == nil {
			items = append(items, it)
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case problems != nil:
		return items, problems
	case items == nil:
		return nil, fmt.Errorf("there is no .yaml, .yml or .json file in %s", dir)
	}
	return items, nil
}

// Mismatches compares files with a store's changes. Each file must be a version that was
// approved, and each policy among them must have its version in effect there too.
func Mismatches(files []*Item, changes []intent.Change) []string {
	var found []string
	for _, it := range files {
		at := slices.IndexFunc(changes, func(c intent.Change) bool {
			return c.Status == intent.ChangeApproved && it.isOf(c) && (c.Version == it.Version || c.Hash == it.Hash)
		})
		if folder := filepath.Dir(it.File); filepath.Base(filepath.Dir(folder)) == it.Name &&
			filepath.Base(folder) != it.Version && it.Action != nil {
			found = append(found, fmt.Sprintf("%s: it is version %s, in the folder of another", it.File, it.Version))
		}
		switch {
		case at < 0:
			found = append(found, fmt.Sprintf("%s: %s %s has never been approved", it.File, it.Name, it.Version))
		case changes[at].Hash != it.Hash:
			found = append(found, fmt.Sprintf("%s: it differs from the %s %s approved in record %d; a change is a new version",
				it.File, it.Name, it.Version, changes[at].AnswerRecord))
		case it.Person == nil && !slices.ContainsFunc(changes, func(c intent.Change) bool { return c.InEffect && it.isOf(c) }):
			found = append(found, fmt.Sprintf("%s: %s has been retired; remove the file", it.File, it.Name))
		}
	}
	for _, c := range changes {
		named := func(it *Item) bool { return it.isOf(c) }
		current := func(it *Item) bool { return named(it) && (it.Version == c.Version || it.Hash == c.Hash) }
		if c.InEffect && c.Content == nil {
			found = append(found, fmt.Sprintf("the records of %s %s were changed outside Bridle; run `bridle audit verify`", c.Name, c.Version))
		}
		if c.InEffect && slices.ContainsFunc(files, named) && !slices.ContainsFunc(files, current) {
			found = append(found, fmt.Sprintf("%s %s is in effect, and no file has that version", c.Name, c.Version))
		}
	}
	return found
}

// Missing lists the policies, connectors and specs in effect of which there is no version among the files.
func Missing(files []*Item, changes []intent.Change) (found []string) {
	for _, c := range changes {
		filed := Decides(c) || c.InEffect && c.Kind == intent.TaskSpec
		if filed && !slices.ContainsFunc(files, func(it *Item) bool { return it.isOf(c) }) {
			found = append(found, fmt.Sprintf("%s %s %s is in effect, and has no file; add one, or retire it", c.Kind, c.Name, c.Version))
		}
	}
	return found
}

// Decides reports whether a change is a policy or a connector that is in effect.
func Decides(c intent.Change) bool {
	return c.InEffect && (c.Kind == intent.GuardPolicy || c.Kind == intent.ActionPolicy || c.Kind == intent.Connector)
}

func (it *Item) isOf(c intent.Change) bool { return it.Kind == c.Kind && it.Name == c.Name }

var extensions = []string{".yaml", ".yml", ".json"}

const testSuffix = ".test"

func stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

// IsTests reports whether a file is named as a policy's test cases are, such as guard.test.yaml.
func IsTests(path string) bool {
	return hasExtension(path) && strings.EqualFold(filepath.Ext(stem(path)), testSuffix)
}

// TestsOf returns the test file beside a policy, or "" if there is none.
func TestsOf(policy string) (string, error) { return beside(stem(policy) + testSuffix) }

// Tested returns the policy beside a test file.
func Tested(tests string) (string, error) {
	policy, err := beside(stem(stem(tests)))
	if err == nil && policy == "" {
		err = fmt.Errorf("%s has no policy beside it; that would be %s.yaml, .yml or .json", tests, filepath.Base(stem(stem(tests))))
	}
	return policy, err
}

func beside(stem string) (found string, _ error) {
	for _, extension := range extensions {
		if _, err := os.Stat(stem + extension); os.IsNotExist(err) {
			continue
		}
		if found != "" {
			return "", fmt.Errorf("there are both %s and %s; rename one", found, stem+extension)
		}
		found = stem + extension
	}
	return found, nil
}

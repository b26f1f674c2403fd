package paths

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
)

// temporaryFolders are the systems' own. A host may name one more.
var temporaryFolders = []Path{
	{"tmp"}, {"var", "tmp"}, {"private", "tmp"}, {"private", "var", "tmp"},
	{"var", "folders", wild.Any, wild.Any, "T"}, {"private", "var", "folders", wild.Any, wild.Any, "T"},
}

// inTemporary returns the names that lead to a file from a temporary folder. The project and the home folder
// are not temporary even if they lie in one, and nor is what is in them.
func (f *Frame) inTemporary(file Path) (names Path, ok bool) {
	if meet(f.root.with(Deep), file) || meet(f.home.with(Deep), file) {
		return nil, false
	}
	for _, folder := range append(slices.Clip(temporaryFolders), f.temp) {
		if len(folder) > 0 && len(file) >= len(folder) && covers(folder, file[:len(folder)]) {
			return file[len(folder):], true
		}
	}
	return nil, false
}

// Disposable reports whether a place is sure to be something named within a temporary folder, and holds neither the project nor home.
func (f *Frame) Disposable(place Place) bool {
	for _, file := range slices.Concat(place.Real, place.linked) {
		names, ok := f.inTemporary(file)
		if !ok || len(names) == 0 || strings.Trim(names[0], wild.All+"._") == "" ||
			meet(file.with(Deep), f.root) || meet(file.with(Deep), f.home) {
			return false
		}
	}
	return !place.Lost && len(place.Real) > 0
}

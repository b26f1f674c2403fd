package hook

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// searchTools pick files by the globs in filterArgs, within the folders in searchArgs.
var (
	searchTools = []string{"grep", "grep_search", "search_file_content", "read_many_files"}
	filterArgs  = []string{"glob", "include", "include_pattern"}
	searchArgs  = []string{"path", "paths", "dir_path"}
)

// maxGlobs bounds what one filter is spelled out to, and maxFilter its length.
const (
	maxGlobs  = 1000
	maxFilter = 4096
)

// listFiltered turns a search's filter into the list of its globs, each also as seen from the folder that is searched.
func (c *toolCall) listFiltered(tool string, host *Host) error {
	if !slices.Contains(searchTools, tool) {
		return nil
	}
	var folders []string
	for _, name := range searchArgs {
		folders = append(folders, textsOf(c.args.Get(name))...)
	}
	for _, name := range filterArgs {
		given := textsOf(c.args.Get(name))
		globs, ok := globsOf(given, host != claudeCode)
		if !ok || len(globs)*(1+len(folders)) > maxGlobs {
			return fmt.Errorf("argument %s is past the limit of %d globs or %d bytes; search in several calls", name, maxGlobs, maxFilter)
		}
		for _, glob := range globs { // What is appended is not gone through.
			for _, folder := range folders {
				if folder != "" && folder != "." {
					globs = append(globs, strings.TrimSuffix(folder, "/")+"/"+strings.TrimPrefix(glob, "/"))
				}
			}
		}
		if !slices.Equal(globs, given) {
			c.args = c.args.With(name, jsonv.NewStrings(globs))
		}
	}
	return nil
}

// textsOf returns a string, or those of a list that holds nothing else.
func textsOf(v jsonv.Value) (texts []string) {
	if v.Kind == jsonv.String {
		return []string{v.Text}
	}
	for _, item := range v.Items() {
		if v.Kind != jsonv.Array || item.Kind != jsonv.String {
			return nil
		}
		texts = append(texts, item.Text)
	}
	return texts
}

// globsOf spells out braces, and splits at commas and spaces, as Claude Code does. It leaves out exclusions, which pick no file.
// With whole, a glob also counts as it is, for a host to which a space is part of a name.
func globsOf(filters []string, whole bool) (globs []string, ok bool) {
	if len(filters) > maxGlobs {
		return nil, false
	}
	add := func(glob string) {
		for _, reading := range []string{glob, strings.ReplaceAll(glob, `\`, "")} { // A backslash may be an escape.
			if reading != "" && glob[0] != '!' && !slices.Contains(globs, reading) {
				globs = append(globs, reading)
			}
		}
	}
	for _, filter := range filters {
		spelled := []string{filter}
		for i := 0; i < len(spelled); {
			if len(spelled)+len(globs) > maxGlobs || len(filter) > maxFilter {
				return nil, false
			}
			if choices := unbrace(spelled[i]); choices != nil {
				spelled = slices.Replace(spelled, i, i+1, choices...)
			} else {
				i++
			}
		}
		for _, text := range spelled {
			for _, glob := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\uFEFF' || unicode.IsSpace(r) }) {
				add(glob)
			}
			if whole {
				add(text)
			}
		}
	}
	return globs, true
}

// unbrace returns a text with each choice in place of its first innermost braces, or nil if it has none.
func unbrace(text string) (choices []string) {
	open := -1
	for i, r := range text {
		if r == '{' {
			open = i
		} else if r == '}' && open >= 0 {
			for choice := range strings.SplitSeq(text[open+1:i], ",") {
				choices = append(choices, text[:open]+choice+text[i+1:])
			}
			break
		}
	}
	return choices
}

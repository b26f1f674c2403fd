package spec

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/policyset"
)

// A Prompt is text with fields of the input in it.
type Prompt []Piece

// A Piece is Text or, if Field is not nil, that chain of fields.
type Piece struct {
	Text  string
	Field []string
}

// Render inserts a string as it is, any other value as JSON, and nothing for what is absent.
// What is inserted is not looked at again, so an input's braces stay text.
func (p Prompt) Render(input jsonv.Value) string {
	var out strings.Builder
	for _, piece := range p {
		v := input
		for _, key := range piece.Field {
			v = v.Get(key)
		}
		switch {
		case piece.Field == nil:
			out.WriteString(piece.Text)
		case v.Kind == jsonv.String:
			out.WriteString(v.Text)
		default:
			out.Write(v.Literal())
		}
	}
	return out.String()
}

// findPrompt returns the file of name@version, else that of the highest version under it.
func (l *loader) findPrompt(dir, ref string) (path, version string) {
	dir, ref = filepath.Split(filepath.Join(dir, ref))
	name, wanted, _ := strings.Cut(ref, "@")
	for _, file := range l.files.list(dir) {
		ext := filepath.Ext(file)
		base, v, _ := strings.Cut(strings.TrimSuffix(file, ext), "@")
		switch {
		case base != name || ext != ".md" && ext != ".txt":
		case v == wanted:
			return filepath.Join(dir, file), v
		case (wanted == "" || strings.HasPrefix(v, wanted+".")) && (path == "" || policyset.CompareVersions(v, version) > 0):
			path, version = filepath.Join(dir, file), v
		}
	}
	return path, version
}

// prompt fills in a task's prompt, and its version. The task has its Input.
func (l *loader) prompt(n *doc.Node, t *Task) {
	dir := filepath.Join(filepath.Dir(l.Path), "prompts")
	path, version := l.findPrompt(dir, n.Text)
	if path == "" {
		l.Fail(n, fmt.Sprintf("there is no prompt %s; write %s.md", n.Text, filepath.Join(dir, n.Text)))
		return
	}
	text, err := l.files.read(path)
	text = strings.TrimRight(text, " \t\n")
	switch {
	case err != nil:
		l.Fail(n, err.Error())
	case text == "":
		l.Fail(n, path+" is empty; write the prompt in it")
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		l.Fail(n, path+" is not UTF-8, or holds a NUL; save it as UTF-8 text")
	}
	var p Prompt
	done := 0
	for _, at := range regexp.MustCompile(`\{\{|\}\}|\{[\pL\pN_.-]+\}|[{}]`).FindAllStringIndex(text, -1) {
		token := text[at[0]:at[1]]
		p, done = append(p, Piece{Text: text[done:at[0]]}), at[1]
		field := strings.Split(strings.Trim(token, "{}"), ".")
		switch {
		case token == "{{" || token == "}}":
			p = append(p, Piece{Text: token[:1]})
		case token == "{input}" && !t.Input.Declares(field):
			p = append(p, Piece{Field: []string{}})
		case len(token) > 1 && t.Input.Declares(field):
			p = append(p, Piece{Field: field})
		default:
			lines := strings.Split(text[:at[0]], "\n")
			place := &doc.Node{File: path, Line: len(lines), Column: 1 + utf8.RuneCountInString(lines[len(lines)-1])}
			l.Fail(place, token+" is not a field of the task's input; for a plain brace write {{ or }}")
			return
		}
	}
	p = append(p, Piece{Text: text[done:]})
	t.Prompt, t.PromptText, t.Version = p, text, version
}

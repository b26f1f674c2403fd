package hook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

var settingsLimits = intent.Limits{}.OrDefault()

// maxBrackets bounds the parser's recursion, as it has no limit of its own.
const maxBrackets = 20_000

// settings are a host's JSON file, with every blank and comment that its owner wrote.
type settings struct{ syntax hujson.Value }

// readSettings takes a file that is missing or blank to have none.
func readSettings(path string) (*settings, error) {
	content, err := textio.ReadFile(path, settingsLimits.Bytes)
	if err = unlessMissing(err); err != nil {
		return nil, err
	}
	return parseSettings(path, content)
}

func parseSettings(path string, content []byte) (*settings, error) {
	fault := func(line, column int, message string) error {
		return doc.Problems{{File: path, Line: line, Column: column, Message: message}}
	}
	if len(bytes.TrimSpace(content)) == 0 {
		content = []byte("{}\n")
	}
	if bytes.Count(content, []byte("["))+bytes.Count(content, []byte("{")) > maxBrackets {
		return nil, fault(0, 0, fmt.Sprintf("the file has more than %d lists and objects; edit its hooks by hand", maxBrackets))
	}
	syntax, err := hujson.Parse(slices.Concat(content, []byte("\n"))) // The line feed ends a last comment.
	if err != nil {
		var line, column int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
		cause, _, _ := strings.Cut(errors.Unwrap(err).Error(), "literal:") // What follows may be a secret.
		if strings.HasSuffix(cause, "invalid ") {
			cause = "invalid string, number or word"
		}
		return nil, fault(line, column, textio.Visible(cause)+"; correct the JSON")
	}
	s := &settings{syntax}
	root, err := doc.Read(path, bytes.NewReader(s.standard()), settingsLimits)
	if err != nil {
		return nil, err
	}
	hooks := cmp.Or(root.Get("hooks"), &doc.Node{Kind: jsonv.Object})
	switch {
	case root.Kind != jsonv.Object:
		return nil, fault(root.Line, root.Column, "the settings are "+root.Kind.String()+"; write them as an object, such as {}")
	case hooks.Kind != jsonv.Object:
		return nil, fault(hooks.Line, hooks.Column, "hooks is "+hooks.Kind.String()+"; make it an object of events, or remove it")
	}
	for i, key := range hooks.Keys {
		isEvent := slices.ContainsFunc(Hosts, func(h *Host) bool { return h.stageOf(key.Text) != unknownStage })
		if n := hooks.Items[i]; isEvent && n.Kind != jsonv.Array {
			return nil, fault(n.Line, n.Column, key.Text+" is "+n.Kind.String()+"; make it a list of hooks, or remove it")
		}
	}
	return s, nil
}

func (s *settings) bytes() []byte { return bytes.TrimSuffix(s.syntax.Pack(), []byte("\n")) }

// standard returns the text with blanks in place of comments and final commas.
func (s *settings) standard() []byte {
	bare := s.syntax.Clone()
	bare.Standardize()
	return bare.Pack()
}

func (s *settings) value() jsonv.Value {
	v, _ := jsonv.Parse(s.standard(), settingsLimits.Depth) // It was checked when it was read.
	return v
}

// writeSettings replaces a file in one step, keeping its mode and any links that lead to it.
func writeSettings(path string, content []byte) error {
	mode := fs.FileMode(0o600)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		info, err := os.Stat(target)
		if err != nil {
			return err
		}
		path, mode = target, info.Mode().Perm()
	} else if _, err := os.Lstat(path); err == nil {
		return errors.New(path + " is a link to a file that does not exist; create that file, or remove the link")
	} else if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".bridle-*")
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	if err = cmp.Or(err, f.Chmod(mode), f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}

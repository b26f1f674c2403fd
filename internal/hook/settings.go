package hook

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/doc"
	"github.com/bridle/bridle/internal/jsonv"
	"github.com/bridle/bridle/internal/textio"
)

var settingsLimits = intent.Limits{}.OrDefault()

// readSettings reads a host's settings. A file that is missing or blank has none.
func readSettings(path string) (source, error) {
	content, err := textio.ReadFile(path, settingsLimits.Bytes)
	if err = unlessMissing(err); err != nil {
		return "", err
	}
	if len(bytes.TrimSpace(content)) == 0 {
		return "{}\n", nil
	}
	root, err := doc.Read(path, bytes.NewReader(content), settingsLimits)
	if err != nil {
		return "", err
	}
	fault := func(n *doc.Node, message string) error {
		return doc.Problems{{File: path, Line: n.Line, Column: n.Column, Message: message}}
	}
	if root.Kind != jsonv.Object {
		return "", fault(root, "the settings are "+root.Kind.String()+"; write them as an object, such as {}")
	}
	if hooks := root.Get("hooks"); hooks != nil && hooks.Kind != jsonv.Object {
		return "", fault(hooks, "hooks is "+hooks.Kind.String()+"; make it an object of events, or remove it")
	} else if hooks != nil {
		for i, key := range hooks.Keys {
			if entries := hooks.Items[i]; entries.Kind != jsonv.Array && isEvent(key.Text) {
				return "", fault(entries, key.Text+" is "+entries.Kind.String()+"; make it a list of hooks, or remove it")
			}
		}
	}
	return source(content), nil
}

func isEvent(name string) bool {
	for _, h := range Hosts {
		if h.stageOf(name) != unknownStage {
			return true
		}
	}
	return false
}

// value returns what lies at a span.
func (s source) value(at span) jsonv.Value {
	v, _ := jsonv.Parse([]byte(s[at.start:at.end]), settingsLimits.Depth) // The source is valid.
	return v
}

// writeSettings replaces a file in one step, keeping its mode and any links that lead to it.
func writeSettings(path string, s source) error {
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
	_, err = f.WriteString(string(s))
	if err = cmp.Or(err, f.Chmod(mode), f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}

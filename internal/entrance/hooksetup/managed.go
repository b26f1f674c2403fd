package hooksetup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/entrance/hook"
)

// A File is one for an administrator to put on each machine.
type File struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// Managed returns the settings that have a host run a command for every user of a system, which is named as by GOOS.
// The words are as for Install. With exclusive, the host runs no hooks but managed ones.
func Managed(h *hook.Host, words []string, system string, exclusive bool) ([]File, error) {
	path, wanted := h.ManagedFile(system), h.Setup.Managed
	line, err := commandLine(words, system)
	switch {
	case err != nil:
		return nil, err
	case exclusive && h.Setup.Exclusive.Key == "":
		return nil, fmt.Errorf("no setting of %s is known to shut out other hooks; leave out --exclusive", h.Name)
	case h.Setup.Plugin:
		address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(strings.ReplaceAll(path, `\`, "/"), "/")}
		config := object("plugin", jsonv.NewStrings([]string{address.String()}))
		return []File{{path, pluginText(words)}, {path[:strings.LastIndexAny(path, `/\`)+1] + "opencode.json", indented(config)}}, nil
	case exclusive:
		wanted = append(wanted[:len(wanted):len(wanted)], h.Setup.Exclusive)
	}
	s, _ := parseSettings(path, nil) // No text has no fault.
	addHooks(h, s, hookValue(h, line, words, system))
	v := s.value()
	for _, member := range wanted {
		v = withSetting(v, member.Key, member.Value)
	}
	if !isTOML(path) {
		return []File{{path, indented(v)}}, nil
	}
	var document map[string]any // A value of JSON, for the TOML library.
	var text bytes.Buffer
	reader := json.NewDecoder(bytes.NewReader(v.Literal()))
	reader.UseNumber()
	if err := reader.Decode(&document); err != nil {
		return nil, err
	}
	err = toml.NewEncoder(&text).SetMarshalJSONNumbers(true).Encode(document)
	return []File{{path, text.String()}}, err
}

func isTOML(path string) bool { return strings.HasSuffix(path, ".toml") }

// readAnySettings is readSettings for looking alone, so it also takes managed settings in TOML.
func readAnySettings(path string) (*settings, error) {
	if !isTOML(path) {
		return readSettings(path)
	}
	document, err := readTOML[struct {
		Hooks map[string]any `json:"hooks,omitempty"`
	}](path)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(document)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return parseSettings(path, text)
}

// withSetting is With for a key in which a dot leads into an object.
func withSetting(v jsonv.Value, dotted string, value jsonv.Value) jsonv.Value {
	if key, rest, deeper := strings.Cut(dotted, "."); deeper {
		return v.With(key, withSetting(v.Get(key), rest, value))
	}
	return v.With(dotted, value)
}

func indented(v jsonv.Value) string {
	var text bytes.Buffer
	_ = json.Indent(&text, v.Literal(), "", "  ") // It was just encoded.
	return text.String() + "\n"
}

package hooksetup

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/hook"
)

// pluginTemplate stands in for the hooks of a host that has none. One line, which begins with pluginSetting, says what it runs.
//
//go:embed plugin.js
var pluginTemplate string

const pluginSetting = "\nconst hook = "

// cutPlugin returns the setting in a plugin's text, and what stands around it.
func cutPlugin(text string) (before, setting, after string) {
	before, rest, _ := strings.Cut(strings.ReplaceAll(text, "\r\n", "\n"), pluginSetting)
	setting, after, _ = strings.Cut(rest, ";\n")
	return before, setting, after
}

func pluginText(words command) string {
	before, _, after := cutPlugin(pluginTemplate)
	setting := object("command", jsonv.NewStrings(words)).With("timeout", number(words.timeout().Milliseconds()))
	return before + pluginSetting + string(setting.Literal()) + ";\n" + after
}

// readPlugin returns the text at path and the command that it runs, or nil if there is no file. Another's file is an error.
func readPlugin(h *hook.Host, path string) (text string, words command, err error) {
	content, err := textio.ReadFile(path, settingsLimits.Bytes)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, nil
	} else if err != nil {
		return "", nil, err
	}
	_, setting, _ := cutPlugin(string(content))
	v, _ := jsonv.Parse([]byte(setting), settingsLimits.Depth) // What is not JSON names no command.
	for _, word := range v.Get("command").Items() {
		words = append(words, word.Text)
	}
	if len(words) < 3 || words[1] != "hook" || words[2] != h.Name {
		return "", nil, fmt.Errorf("%s is not Bridle's plugin, and is left as it is; rename or remove it", path)
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n"), words, nil
}

func installPlugin(h *hook.Host, path string, words command) (changed bool, err error) {
	if _, err := words.line(); err != nil { // The doctor runs it by a shell.
		return false, err
	}
	text, _, err := readPlugin(h, path)
	if err != nil || text == pluginText(words) {
		return false, err
	}
	return true, writeSettings(path, []byte(pluginText(words)))
}

func uninstallPlugin(h *hook.Host, path string) (changed bool, err error) {
	if _, words, err := readPlugin(h, path); words == nil {
		return false, err
	}
	return true, os.Remove(path)
}

// findPlugin is findHooks for such a host.
func (c *Checkup) findPlugin(h *hook.Host, root, home string) {
	for _, path := range h.HookFiles(root, home) {
		text, words, _ := readPlugin(h, path) // What cannot be read as Bridle's is not installed.
		if words == nil {
			continue
		}
		c.Files = append(c.Files, path)
		c.Command, _ = words.line() // The probe refuses an empty line.
		if text != pluginText(words) {
			c.Faults = append(c.Faults, path+" has been changed, or is from another release"+reinstall)
		}
	}
	if len(c.Files) > 1 {
		c.Faults = append(c.Faults, "the plugin is there"+twice)
	}
	if pure := strings.ToLower(os.Getenv("OPENCODE_PURE")); pure == "1" || pure == "true" {
		c.Faults = append(c.Faults, "OPENCODE_PURE turns plugins off; unset it")
	}
}

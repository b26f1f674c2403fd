package hooksetup

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// codexConfig is what Codex's config.toml says of whether a hook runs.
type codexConfig struct {
	Features struct{ Hooks *bool }
	Projects map[string]struct {
		TrustLevel string `toml:"trust_level"`
	}
	Hooks struct {
		State map[string]struct {
			Enabled     *bool
			TrustedHash string `toml:"trusted_hash"`
		}
	}
}

// readTOML takes a file that is missing to be empty.
func readTOML[T any](path string) (v T, err error) {
	text, err := textio.ReadFile(path, settingsLimits.Bytes)
	if errors.Is(err, fs.ErrNotExist) {
		return v, nil
	} else if err != nil {
		return v, err
	}
	err = toml.Unmarshal(text, &v)
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok { // Its own words may quote a secret.
		line, column := bad.Position()
		return v, fmt.Errorf("%s:%d:%d: this is not TOML as Codex reads it; correct it", path, line, column)
	} else if err != nil {
		return v, fmt.Errorf("%s is not TOML as Codex reads it; correct it", path)
	}
	return v, nil
}

func isOff(setting *bool) bool { return setting != nil && !*setting }

// distrust says why Codex would skip any of these hooks, which it does in silence. userFile is that of the user's hooks.
func distrust(found []entry, root, userFile string) (faults []string) {
	path, projectPath := filepath.Join(filepath.Dir(userFile), "config.toml"), filepath.Join(root, ".codex", "config.toml")
	config, err := readTOML[codexConfig](path)
	project, projectErr := readTOML[codexConfig](projectPath)
	switch {
	case cmp.Or(err, projectErr) != nil:
		return []string{cmp.Or(err, projectErr).Error()}
	case isOff(project.Features.Hooks):
		return []string{projectPath + " turns the hook off; remove features.hooks"}
	case isOff(config.Features.Hooks) && project.Features.Hooks == nil:
		return []string{path + " turns the hook off; remove features.hooks"}
	case found[0].file != userFile && config.Projects[root].TrustLevel == "untrusted":
		return []string{"Codex does not trust this project, so it skips the hook; change its trust_level in " + path}
	}
	var skipped []string
	for _, e := range found {
		state := config.Hooks.State[fmt.Sprintf("%s:%s:%d:%d", e.file, snake(e.event), e.place[groupDepth-1], e.place[len(e.place)-1])]
		if isOff(state.Enabled) || state.TrustedHash != trustedHash(e) {
			skipped = append(skipped, e.event)
		}
	}
	if skipped != nil {
		faults = append(faults, "Codex skips the hook for "+strings.Join(skipped, ", ")+
			", since it is turned off or not trusted as it now stands; start Codex here, and trust it with /hooks")
	}
	return faults
}

// trustedHash is the digest by which Codex knows a hook.
func trustedHash(e entry) string {
	handler := object("async", jsonv.NewBool(false))
	for _, key := range []string{"async", "command", "statusMessage", "timeout", "type"} { // In order.
		handler = handler.With(key, cmp.Or(e.value.Get(key), handler.Get(key)))
	}
	identity := object("event_name", jsonv.NewString(snake(e.event))).With("hooks", list(handler)).With("matcher", e.group.Get("matcher"))
	return fmt.Sprintf("sha256:%x", sha256.Sum256(identity.Literal()))
}

// snake turns PreToolUse into pre_tool_use.
func snake(name string) string {
	var out []rune
	for i, r := range name {
		if unicode.IsUpper(r) && i > 0 {
			out = append(out, '_')
		}
		out = append(out, unicode.ToLower(r))
	}
	return string(out)
}

package draft

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/dest"
	"github.com/bridle/bridle/internal/rules/does"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// Roles guess from an argument's name what a policy should declare it as.
var Roles = []struct {
	Fact string
	Name *regexp.Regexp
}{
	{"shell", regexp.MustCompile(`^(command|cmd)$`)},
	{"paths", regexp.MustCompile(`^((\w+_)?(paths?|file_?names?|dir|directory)|\w+Paths?)$`)},
	{"destinations", regexp.MustCompile(`^(urls?|to|cc|bcc|recipients?)$`)},
}

func roleOf(name string) string {
	for _, role := range Roles {
		if role.Name.MatchString(name) && isClean(name) {
			return role.Fact
		}
	}
	return ""
}

// NamesFiles reports whether a call has an argument that a draft may declare a command or a path.
func NamesFiles(c *call.Call) bool {
	return slices.ContainsFunc(c.Args.Keys(), func(key string) bool { return roleOf(key) == "shell" || roleOf(key) == "paths" })
}

const maxPatterns = 60

// A cover is patterns that between them match what some calls named.
type cover struct {
	patterns []string
	// missed counts the calls that they do not cover.
	missed int64
}

func (c *cover) add(pattern string) bool {
	if slices.Contains(c.patterns, pattern) {
		return true
	}
	if len(c.patterns) == maxPatterns || !isClean(pattern) {
		return false
	}
	c.patterns = append(c.patterns, pattern)
	return true
}

func (c *cover) count(covered bool) {
	if !covered {
		c.missed++
	}
}

// A reach is where a tool's calls sent data, what they ran and which files they named.
type reach struct {
	sendsTo, runs, touches cover
	// parsed holds the patterns of touches.
	parsed []paths.Pattern
}

func (r *reach) add(e *history.Entry) {
	values := map[string][]jsonv.Value{}
	for i, key := range e.Args.Keys() {
		switch role := roleOf(key); {
		case role == "shell" && e.Args.Items()[i].Kind > jsonv.Null:
			values[role] = append(values[role], e.Args.Items()[i])
		case role != "":
			cond.Path(key).Each(e.Args, func(v jsonv.Value) { values[role] = append(values[role], v) }) // A key that varies is noticed later.
		}
	}
	if e.Destination != "" {
		values["destinations"] = append(values["destinations"], jsonv.NewString(e.Destination))
	}
	r.sendsTo.count(every(values["destinations"], r.addDestination))
	if values["shell"] == nil && values["paths"] == nil {
		r.runs.missed, r.touches.missed = r.runs.missed+1, r.touches.missed+1
		return
	}
	frame := paths.NewFrame(e.Hosted(), e.Cwd)
	r.runs.count(every(values["shell"], func(text string) bool { return r.addLine(frame, does.Read(text, e.Hosted(), e.Cwd, frame).Line) }))
	if values["shell"] == nil {
		r.touches.count(every(values["paths"], func(text string) bool { return !wild.Reserved(text) && r.addPath(frame, text) }))
	} else {
		r.touches.missed++
	}
}

// maxValues is well within what a rule can match in one call.
const maxValues = 1000

// every reports whether there are values, all of them strings that add takes.
func every(values []jsonv.Value, add func(string) bool) bool {
	return len(values) > 0 && len(values) <= maxValues &&
		!slices.ContainsFunc(values, func(v jsonv.Value) bool { return v.Kind != jsonv.String || !add(v.Text) })
}

var (
	// A domain is quoted, and never an address.
	place   = regexp.MustCompile(`^(?:[a-z0-9-]+(?:\.[a-z0-9-]+)+|localhost|#[a-z0-9_-]+)$`)
	program = regexp.MustCompile(`^(?:\./)?[a-z][a-z0-9_.+-]{0,31}$`)
	verb    = regexp.MustCompile(`^[a-z][a-z-]{0,23}$`)
	folder  = regexp.MustCompile(`^\.?[a-z][a-z0-9_-]{0,31}$`)
	// withVerbs lists programs whose first word says what they do.
	withVerbs = strings.Fields("git gh go cargo npm pnpm yarn pip uv poetry bundle docker podman kubectl helm terraform " +
		"aws gcloud az brew apt systemctl")
)

func (r *reach) addDestination(text string) bool {
	found, ok := dest.Parse(text)
	return ok && len(found) > 0 && !slices.ContainsFunc(found, func(d dest.Dest) bool {
		pattern, err := dest.ParsePattern(d.Name)
		named := (d.Host || strings.HasPrefix(d.Name, "#")) && place.MatchString(d.Name)
		return err != nil || !named || !pattern.Match(d) || !r.sendsTo.add(d.Name)
	})
}

func (r *reach) addLine(frame *paths.Frame, line *shell.Line) bool {
	return line.Doubt == 0 && !line.Alters && line.Commands != nil &&
		!slices.ContainsFunc(line.Commands, func(c *shell.Command) bool { return !r.addCommand(c) }) &&
		!slices.ContainsFunc(line.Redirects, func(f shell.File) bool { return f.Unresolved || !r.addPath(frame, f.Path) })
}

func (r *reach) addCommand(c *shell.Command) bool {
	if len(c.Words) == 0 || !program.MatchString(c.Words[0].String()) {
		return false
	}
	text := c.Words[0].String()
	if len(c.Words) > 1 && slices.Contains(withVerbs, text) && c.Words[1].Known() && verb.MatchString(c.Words[1].String()) {
		text += " " + c.Words[1].String()
	}
	pattern, err := shell.ParsePattern(text, true)
	if err != nil {
		return false
	}
	_, granted := pattern.Grants(c)
	return granted && r.runs.add(text)
}

// addPath covers a path by the topmost folder that it is in. It names no file, and nobody's home.
func (r *reach) addPath(frame *paths.Frame, path string) bool {
	place := frame.Locate(path)
	if frame.Grants(r.parsed, place) {
		return true
	}
	candidates := []string{"*"}
	for _, start := range []string{"", "~/", "/"} {
		for i := 0; len(place.Real) > 0 && i < len(place.Real[0]); i++ {
			if name := place.Real[0][i]; folder.MatchString(name) && name != "home" && name != "root" {
				candidates = append(candidates, start+name+"/**")
			}
		}
		if start == "" {
			candidates = append(candidates, ".", "./**")
		}
	}
	for _, text := range candidates {
		if pattern, err := paths.ParsePattern(text); err == nil && frame.Grants([]paths.Pattern{pattern}, place) && r.touches.add(text) {
			r.parsed = append(r.parsed, pattern)
			return true
		}
	}
	return false
}

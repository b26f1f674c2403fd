package spec

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/tasks/model"
)

// pack fills in the spec's Content and Hash. A schema goes in as text, since the order of its fields matters to a model.
func (l *loader) pack(root *doc.Node) {
	whole := root.Value()
	if _, live := l.spec.Provider.(*model.Service); live { // An overlay has left the script behind.
		whole = whole.With("models", whole.Get("models").With("rules", jsonv.Value{}).With("replies", jsonv.Value{}))
	}
	names := slices.Sorted(maps.Keys(l.files.used))
	texts := make([]jsonv.Value, len(names))
	for i, name := range names {
		texts[i] = jsonv.NewString(l.files.used[name])
	}
	l.spec.Content = jsonv.Value{}.With("spec", whole).With("files", jsonv.NewObject(names, texts)).Canonical()
	l.spec.Hash = fmt.Sprintf("%x", sha256.Sum256(l.spec.Content))
}

// maxClimb bounds how far above its own folder a packed spec may name a file.
const maxClimb = 16

// Unpack loads a Spec's Content, as a server does: with no disk, no overlay and no registered type.
// It refuses what a server must not be made to do.
func Unpack(content []byte, limits intent.Limits) (*Spec, error) {
	const name = "proposedContent"
	limits = limits.OrDefault()
	root, err := doc.Read(name, bytes.NewReader(content), limits)
	if err != nil {
		return nil, err
	}
	c, packed, climb := doc.Checker{File: name}, map[string]string{}, 0
	if c.Object(root, "a task spec with its files", "spec", "files") {
		c.Require(root, "spec", "files")
		for key, text := range c.Members(root.Get("files"), "files") {
			packed[key.Text], climb = c.Text(text, key.Text), max(climb, strings.Count(key.Text, "../"))
		}
	}
	if err := c.Err(); err != nil {
		return nil, err
	}
	// Schemas refer to each other by absolute addresses, so the spec is given a made-up folder, deep enough for any "..".
	dir, err := filepath.Abs(strings.Repeat("/spec", 1+min(climb, maxClimb)))
	if err != nil {
		return nil, err
	}
	f := &files{dir: dir, used: map[string]string{}, packed: packed}
	s, err := load(root.Get("spec"), Config{Path: filepath.Join(dir, name), Limits: limits}, f)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(packed)) {
		if _, used := f.used[name]; !used { // The checker would take it for the one that counts.
			return nil, fmt.Errorf("files has %q, which the spec does not use; leave it out", name)
		}
	}
	if !s.Restricted {
		return nil, errors.New("no task lists its agents, so none could be run; give each one agents, such as [receipts-app]")
	}
	if service, live := s.Provider.(*model.Service); live {
		service.Governed = true
		err = checkService(service)
	}
	return s, err
}

// checkService refuses a secret of the server's own, and an address that a checker could misread.
func checkService(s *model.Service) error {
	u, err := url.Parse(s.BaseURL)
	switch {
	case model.IsServersOwn(s.KeyEnv):
		return fmt.Errorf("api_key_env names %s, which is one of the server's own settings; give the model's key a variable of its own", s.KeyEnv)
	case err != nil || u.User != nil || u.Fragment != "":
		return errors.New("base_url must have no user, password or fragment; name the variable that holds the key in api_key_env")
	case strings.ContainsFunc(s.BaseURL+u.Host, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return errors.New("base_url must be ASCII with no space, so that it cannot pass for another; write its host in Punycode")
	}
	return nil
}

package call

import (
	"errors"
	"fmt"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// Located keeps what the caller itself gave as a call's cwd.
type Located struct{ Cwd string }

// AsGiven returns c without what was filled in about its machine.
func (c *Call) AsGiven() *Call {
	given := *c
	if c.Located != nil {
		given.Host, given.Cwd, given.Located = jsonv.Value{}, c.Located.Cwd, nil
	}
	return &given
}

// SetHost replaces what the call's host says. Its errors are those of New.
func (c *Call) SetHost(h *intent.Host) error {
	text, err := jsonv.Marshal(h)
	if err != nil {
		return errors.New("host is not valid UTF-8")
	}
	c.Host, err = jsonv.Parse(text, 2)
	return err
}

// readHost returns nil for the zero Value.
func readHost(v jsonv.Value) (*intent.Host, error) {
	if v.Kind == jsonv.Missing {
		return nil, nil
	}
	h := new(intent.Host)
	var links, asks, ignored, missing, matches, ports jsonv.Value
	if err := decode(v, []field{
		{"root", jsonv.String, &h.Root, nil},
		{"home", jsonv.String, &h.Home, nil},
		{"links", jsonv.Object, nil, &links},
		{"temp", jsonv.String, &h.Temp, nil},
		{"ignored", jsonv.Array, nil, &ignored},
		{"missing", jsonv.Array, nil, &missing},
		{"matches", jsonv.Array, nil, &matches},
		{"ports", jsonv.Array, nil, &ports},
		{"source", jsonv.String, &h.Source, nil},
		{"veto", jsonv.String, &h.Veto, nil},
		{"asks", jsonv.Bool, nil, &asks},
	}); err != nil {
		return nil, fmt.Errorf("host: %w", err)
	}
	h.Asks = asks.Text == "true"
	for texts, list := range map[*[]string]jsonv.Value{&h.Ignored: ignored, &h.Missing: missing, &h.Matches: matches, &h.Ports: ports} {
		for _, item := range list.Items() {
			if item.Kind != jsonv.String {
				return nil, errors.New("host: ignored, missing, matches and ports must be lists of strings")
			}
			*texts = append(*texts, item.Text)
		}
	}
	if len(links.Keys()) > 0 {
		h.Links = make(map[string]string, len(links.Keys()))
	}
	for i, target := range links.Items() {
		if target.Kind != jsonv.String {
			return nil, errors.New("host: links must map each path to the path that it leads to")
		}
		h.Links[links.Keys()[i]] = target.Text
	}
	return h, nil
}

// Hosted returns what the call's host says, which is the zero Host if it says nothing.
func (c *Call) Hosted() intent.Host {
	if h, _ := readHost(c.Host); h != nil { // It was checked on input.
		return *h
	}
	return intent.Host{}
}

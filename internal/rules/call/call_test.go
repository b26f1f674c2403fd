package call_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/testkit"
)

func parse(line string) (*call.Call, error) {
	v, err := call.ParseJSON([]byte(strings.ReplaceAll(line, "$TOKEN", testkit.Token())), 64)
	if err != nil {
		return nil, err
	}
	return call.Decode(v)
}

func TestBadInputNamesTheFieldAndNoSecret(t *testing.T) {
	for line, want := range map[string]string{
		`[]`:                                   "this is a list",
		`{}`:                                   "tool is missing",
		`{"tool":"a b"}`:                       "tool must be",
		`{"tool":"рay"}`:                       "tool must be",
		`{"tool":"$TOKEN"}`:                    "tool looks like a secret",
		`{"tool":"a","agent":"x\u202e"}`:       "agent must be",
		`{"tool":"a","Args":{}}`:               `unknown field "Args"; did you mean "args"?`,
		`{"tool":"a","$TOKEN":1}`:              `unknown field "[REDACTED:`,
		`{"args":{"$TOKEN":1,"$TOKEN":2}}`:     `key "[REDACTED:`,
		`{"tool":"a","args":"{}"}`:             "args must be an object, not a string",
		`{"tool":"a","origin":"$TOKEN"}`:       "origin is unknown",
		`{"tool":"a","cost":-0.1}`:             "cost is negative",
		`{"tool":"a","reversible":"false"}`:    "reversible must be a boolean",
		`{"tool":"a","args":{"$TOKEN":1e999}}`: "too large",
	} {
		if _, err := parse(line); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), testkit.Token()) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestNewChecksAsDecodeDoes(t *testing.T) {
	for want, in := range map[string]intent.Intent{
		"repeated":                  {Tool: "a", Args: json.RawMessage(`{"a":1,"a":2}`)},
		"payload is not valid":      {Tool: "a", Payload: "\xff"},
		"cost must be a number":     {Tool: "a", Cost: `"1"`},
		"limit of 100 bytes":        {Tool: "a", Payload: strings.Repeat("x", 100)},
		"signals must be an object": {Tool: "a", Signals: json.RawMessage(`[]`)},
	} {
		if _, err := call.New(in, intent.Limits{Bytes: 100}.OrDefault()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func concealed(c *call.Call) []byte {
	return c.Conceal(c.Scan(), func(secret string) string { return fmt.Sprintf("%032x", len(secret)) }).Value().Canonical()
}

func TestConcealHidesEverySecretAndCannotBeImitated(t *testing.T) {
	c, err := parse(`{"tool":"a","id":"$TOKEN","session":"$TOKEN","cwd":"/$TOKEN","signals":{"s":"$TOKEN"},
		"args":{"$TOKEN":["run $TOKEN; rm x"]},"destination":"https://a.test/?k=$TOKEN","payload":"$TOKEN"}`)
	testkit.Must(t, err)
	first := concealed(c)
	if bytes.Contains(first, []byte(testkit.Token())) || !bytes.Contains(first, []byte("]; rm x")) {
		t.Errorf("concealed as %s", first)
	}
	imitation, err := parse(string(first))
	testkit.Must(t, err)
	if bytes.Equal(concealed(imitation), first) {
		t.Error("a call that spells out the markers is concealed as the call with the secrets does")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(`{"tool":"a","args":{"k":[{"eu@a.test":"$TOKEN"}]},"cost":1.50,"reversible":false,"payload":null}`)
	f.Fuzz(func(t *testing.T, line string) {
		c, err := parse(line)
		if err != nil {
			return
		}
		again, err := call.New(c.Intent(), intent.Limits{}.OrDefault())
		if err != nil || !bytes.Equal(concealed(again), concealed(c)) {
			t.Fatalf("the Go form of %s differs: %v", line, err)
		}
	})
}

package bridle_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/bridle/bridle"
	"github.com/bridle/bridle/internal/testkit"
)

func returning[R any](t *testing.T, h *bridle.Harness, tool string, result R, err error) (R, error) {
	return bridle.Wrap(h, bridle.Intent{Tool: tool}, func(context.Context, struct{}) (R, error) { return result, err })(t.Context(), struct{}{})
}

func TestWrapShowsWhatRulesOnResultsLeave(t *testing.T) {
	h := open(t, `{defaultAction: allow, results: [{tool: t, action: redact}, {tool: vault, action: withhold}]}`, bridle.Config{})
	const mask = "[REDACTED:github_token]"
	type row struct {
		Note string
		Card int64
	}
	if got, err := returning(t, h, "t", row{Note: testkit.Token(), Card: 7}, nil); got != (row{mask, 7}) || err != nil {
		t.Errorf("a struct: got %v, %v", got, err)
	}
	if got, err := returning[any](t, h, "t", []byte("a "+testkit.Token()), nil); string(got.([]byte)) != "a "+mask || err != nil {
		t.Errorf("bytes: got %s, %v", got, err)
	}
	if got, err := returning(t, h, "t", row{"a", 4111111111111111}, nil); got != (row{}) || !errors.Is(err, bridle.ErrWithheld) {
		t.Errorf("a number that cannot hold its mask: got %v, %v", got, err)
	}
	got, err := returning(t, h, "t", testkit.Token(), errors.Join(io.EOF, errors.New(testkit.Token())))
	if got != mask || !errors.Is(err, io.EOF) || err.Error() != "EOF\n"+mask {
		t.Errorf("a failure: got %v, %v", got, err)
	}
	if got, err := returning(t, h, "vault", "a", nil); got != "" || !errors.Is(err, bridle.ErrWithheld) {
		t.Errorf("withheld: got %v, %v", got, err)
	}
	expectLog(t, h, strings.Fields("allow redact succeeded allow redact succeeded allow redact succeeded "+
		"allow redact redact failed allow block succeeded")...)
}

func TestALongResultPassesUnlessItNeedsAMask(t *testing.T) {
	h := open(t, `{defaultAction: allow, results: [{carrying: secret, action: redact}]}`, bridle.Config{})
	long := strings.Repeat("some words ", 400_000)
	if got, err := returning(t, h, "t", long, nil); got != long || err != nil {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	for _, text := range []string{long + testkit.Token(), strings.Repeat(long, 17)} {
		if got, err := returning(t, h, "t", text, nil); got != "" || !errors.Is(err, bridle.ErrWithheld) {
			t.Errorf("got %d bytes, %v", len(got), err)
		}
	}
}

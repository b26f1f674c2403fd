// Package model asks language models: real ones over their APIs, and scripted ones for tests.
package model

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A Message is one turn. Role is system, user or assistant.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// A Chat is the turns so far, which a model is asked to continue.
type Chat struct {
	Model    string
	Messages []Message
	// Schema is the zero Value if the answer is plain text.
	Schema jsonv.Value
}

// A Reply is a model's turn.
type Reply struct {
	Text               string
	Refused, Truncated bool
	// Usage is nil if the provider gave none.
	Usage *Usage
	// Wasted is what the provider counted for attempts that broke off. It comes with an error too.
	Wasted Usage
}

// Usage counts tokens.
type Usage struct{ Input, Output int64 }

// Tokens returns the reply's usage or, if it has none, characters divided by 4 and rounded up.
func (r Reply) Tokens(asked Chat) Usage {
	if r.Usage != nil {
		return *r.Usage
	}
	characters := 0
	for _, m := range asked.Messages {
		characters += utf8.RuneCountInString(m.Content)
	}
	return Usage{int64(characters+3) / 4, int64(utf8.RuneCountInString(r.Text)+3) / 4}
}

// Ask makes one call. Its errors hold nothing of the chat or the reply.
type Ask func(context.Context, Chat) (Reply, error)

// A Provider is safe for concurrent use.
type Provider interface {
	// Start returns how one run asks. It fails if the provider cannot be used at all.
	Start() (Ask, error)
}

// Scripted answers by its Rules, and otherwise with its Replies in turn, the last of which repeats.
type Scripted struct {
	Rules   []ScriptRule
	Replies []ScriptReply
}

// A ScriptRule answers a last message that has Contains, in any case, and matches Matches, if that is set.
type ScriptRule struct {
	Contains string
	Matches  *regexp.Regexp
	// Times caps its uses in a run, unless it is negative.
	Times int
	Reply ScriptReply
}

// A ScriptReply is a reply, or with Fail a failure of the provider.
type ScriptReply struct {
	Reply
	Fail string
}

// Start implements Provider. Each run starts from the first reply.
func (s *Scripted) Start() (Ask, error) {
	used, next := make([]int, len(s.Rules)), 0
	pick := func(last string) ScriptReply {
		for i, rule := range s.Rules {
			if used[i] != rule.Times && strings.Contains(strings.ToLower(last), strings.ToLower(rule.Contains)) &&
				(rule.Matches == nil || rule.Matches.MatchString(last)) {
				used[i]++
				return rule.Reply
			}
		}
		if len(s.Replies) == 0 {
			return ScriptReply{Fail: "no scripted rule matches, and there are no replies"}
		}
		next = min(next+1, len(s.Replies))
		return s.Replies[next-1]
	}
	return func(_ context.Context, chat Chat) (Reply, error) {
		reply := pick(chat.Messages[len(chat.Messages)-1].Content)
		if reply.Fail != "" {
			return Reply{}, errors.New(reply.Fail)
		}
		return reply.Reply, nil
	}, nil
}

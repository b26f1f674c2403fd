package model_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/tasks/model"
	"github.com/bridle/bridle/internal/testkit"
)

func saying(text string) model.Chat {
	return model.Chat{Messages: []model.Message{{Role: "system", Content: "once"}, {Role: "user", Content: text}}}
}

func TestAScriptStartsAgainInEachRun(t *testing.T) {
	text := func(s string) model.ScriptReply { return model.ScriptReply{Reply: model.Reply{Text: s}} }
	script := &model.Scripted{
		Rules: []model.ScriptRule{
			{Contains: "Once", Times: 1, Reply: text("a")}, {Matches: regexp.MustCompile(`^\d+$`), Times: -1, Reply: text("b")},
		},
		Replies: []model.ScriptReply{text("1"), text("2")},
	}
	for range 2 {
		ask, err := script.Start()
		testkit.Must(t, err)
		var got []string
		for last := range strings.FieldsSeq("x ONCE 7 once 7 x") {
			reply, err := ask(t.Context(), saying(last))
			testkit.Must(t, err)
			got = append(got, reply.Text)
		}
		if strings.Join(got, "") != "1ab2b2" {
			t.Error(got)
		}
	}
}

func TestTokensAreEstimatedFromCharacters(t *testing.T) {
	if got := (model.Reply{Text: "éééé"}).Tokens(saying("12345")); got != (model.Usage{Input: 3, Output: 1}) {
		t.Error(got)
	}
}

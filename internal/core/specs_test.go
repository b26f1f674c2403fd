package core_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/tasks/run"
	"github.com/bridle/bridle/internal/tasks/spec"
	"github.com/bridle/bridle/internal/testkit"
)

const scripted = `"provider":"scripted","replies":[{"output":{"n":5}}]`

// counting returns a packed spec whose task count is for the agent bot, after some replacements.
func counting(edits ...string) string {
	return strings.NewReplacer(edits...).Replace(`{"spec":{"apiVersion":"bridle/v1","kind":"Harness","metadata":{"name":"desk"},
		"models":{` + scripted + `},"tasks":{"count":{"prompt":"count@1","output":"N","agents":["bot"]}},
		"validation":{"on_failure":"escalate","rules":[{"id":"small","when":"output.n > 9","message":"too large"}]}},
		"files":{"prompts/count@1.md":"Read it.\nCount it.","schemas/N.json":"{\"type\":\"object\",\"required\":[\"n\"]}"}}`)
}

func live(settings string) string {
	return counting(scripted, `"provider":"openai.chat","default":"m",`+settings)
}

// start runs a task as a server would. With meanwhile, that happens after the model has answered.
func (o *office) start(as *core.Core, task string, meanwhile func()) (intent.Run, error) {
	runner, err := as.RunnerFor(o.Context(), task)
	if err != nil {
		return intent.Run{}, err
	}
	return runner.Run(o.Context(), slowStore{as, meanwhile}, task, o.value(`"a b"`), nil)
}

type slowStore struct {
	run.Store
	meanwhile func()
}

func (s slowStore) EndRun(ctx context.Context, end call.RunEnd) (intent.Run, error) {
	if s.meanwhile != nil {
		s.meanwhile()
	}
	return s.Store.EndRun(ctx, end)
}

func (o *office) counts(as *core.Core, want string, meanwhile func()) intent.Run {
	o.Helper()
	r, err := o.start(as, "count", meanwhile)
	if got := fmt.Sprintf("%s %s %+v", r.Status, r.Output, r.Error); err != nil || !strings.HasPrefix(got, want) {
		o.Fatalf("got %s and %v, want %s", got, err, want)
	}
	return r
}

func TestASpecTakesEffectForItsAgentsAlone(t *testing.T) {
	o := newOffice(t)
	replica, err := o.governed()
	testkit.Must(t, err)
	bot, other, namesake := o.issue(replica, agent("bot")), o.issue(o.e, agent("other")), o.issue(o.e, agent("desk"))
	first := o.shown(o.maker.propose(intent.TaskSpec, counting()), "yes", "agent bot gains count", 0)
	refusedAs(t, o.maker.check(first), intent.CodeForbidden)
	if runner, err := bot.RunnerFor(t.Context(), "count"); runner != nil || err != nil {
		t.Fatal("a proposal has an effect", err)
	}
	testkit.Must(t, o.checker.check(first))
	done := o.counts(bot, `completed {"n":5}`, nil)
	refusedAs(t, failure(namesake.Run(t.Context(), done.ID)), intent.CodeNotFound)
	for r, err := range o.e.Records(t.Context(), audit.Query{Type: audit.Run}) {
		if err != nil || r.Policy != first.Hash || len(r.Changes) != 1 || r.Ungoverned {
			t.Errorf("got %+v and %v", r, err)
		}
	}
	hidden, absent := failure(o.start(other, "count", nil)), failure(o.start(other, "mount", nil))
	if hidden == nil || strings.Replace(absent.Error(), "mount", "count", 1) != hidden.Error() {
		t.Errorf("%v tells more than %v", hidden, absent)
	}

	// A run ends under the spec that it began with, unless its agent has lost the task.
	o.counts(bot, `completed {"n":5}`, func() { o.enact(intent.TaskSpec, counting(`"n":5`, `"n":6`)) })
	o.counts(bot, `completed {"n":6}`, nil)
	o.counts(bot, "blocked", func() { o.enact(intent.TaskSpec, counting(`"bot"`, `"oth*"`)) })
	o.counts(other, "completed", nil)
	o.enact(intent.GuardPolicy, `{"agent":"other","allow":[{"tool":"own"}]}`)
	o.expect(other, calling("own", "{}"), intent.Allow)

	testkit.Must(t, o.checker.check(o.shown(o.maker.propose(intent.Retirement, subject("task_spec", "desk")), "no", "oth* loses count", 0)))
	refusedAs(t, failure(o.start(other, "count", nil)), intent.CodeBadInput)
	file, err := spec.Unpack([]byte(counting()), intent.Limits{})
	testkit.Must(t, err)
	if r, err := (&run.Runner{Spec: file}).Run(t.Context(), o.e, "count", o.value(`"a"`), nil); err != nil || r.Error.Code != intent.CodeStoreIsGoverned {
		t.Errorf("a file ran: %+v, %v", r, err)
	}
	o.enact(intent.TaskSpec, counting())
	o.counts(bot, "completed", nil)
}

func TestAnEditedSpecAuthorizesNothing(t *testing.T) {
	for name, statement := range map[string]string{
		"content": `UPDATE records SET body = replace(body, 'Count it.', 'Leak it.') WHERE type = 'proposal'`,
		"agents":  `UPDATE control SET value = '{"count":["*"]}' WHERE kind = 'spec'`,
		"deleted": `DELETE FROM control WHERE kind = 'spec'`,
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t)
			bot, other := o.issue(o.e, agent("bot")), o.issue(o.e, agent("other"))
			o.enact(intent.TaskSpec, counting())
			o.counts(bot, "completed", nil)
			o.sql(statement)
			if _, err := other.RunnerFor(t.Context(), "count"); err == nil {
				t.Error("another agent has the task")
			}
			if fresh, err := o.governed(); err == nil && failure(fresh.As(bot.Who()).RunnerFor(t.Context(), "count")) == nil {
				t.Error("a new process has the task")
			}
			if name == "content" {
				refusedAs(t, failure(o.start(bot, "count", nil)), intent.CodeUnavailable)
				o.expect(bot, calling("read", "{}"), intent.Allow)
				o.enact(intent.TaskSpec, counting())
				o.counts(bot, "completed", nil)
			}
		})
	}
}

func TestAnEscalatedRunKeepsItsSpec(t *testing.T) {
	o := newOffice(t)
	bot := o.issue(o.e, agent("bot"))
	o.enact(intent.TaskSpec, counting(`"n":5`, `"n":50`))
	mended, stranded := o.counts(bot, "escalated", nil), o.counts(bot, "escalated", nil)
	namesake := o.issue(o.e, agent("desk"))
	refusedAs(t, failure(namesake.Approval(t.Context(), mended.ApprovalID)), intent.CodeNotFound)
	for a, err := range namesake.Approvals(t.Context(), "", 0) {
		t.Errorf("an agent with the spec's name sees %+v, %v", a, err)
	}
	o.enact(intent.TaskSpec, counting("> 9", "> 99"))
	refusedAs(t, o.clerk.correct(mended.ApprovalID, `{"n":20}`, `{"n":20}`), intent.CodeConflict)
	testkit.Must(t, o.clerk.correct(mended.ApprovalID, `{"n":2}`, `{"n":2}`))
	if r, err := bot.Run(t.Context(), mended.ID); err != nil || string(r.Output) != `{"n":2}` {
		t.Errorf("got %+v and %v", r, err)
	}
	o.enact(intent.Retirement, subject("task_spec", "desk"))
	refusedAs(t, o.clerk.correct(stranded.ApprovalID, `{"n":2}`, `{"n":2}`), intent.CodeConflict)
}

func TestTheCheckerIsShownWhatASpecChanges(t *testing.T) {
	o := newOffice(t)
	o.enact(intent.TaskSpec, counting(`["bot"]`, `["bot","team-*"]`))
	propose := func(content string) intent.Change { return o.maker.propose(intent.TaskSpec, content) }
	o.shown(propose(counting(`"bot"`, `"team-a"`)), "no", "agent bot loses count; any agent named team-* loses count (but for team-a)", 0)
	o.shown(propose(counting(`"bot"`, `"*"`)), "yes", "every agent gains count", 0)
	o.shown(propose(live(`"base_url":"http://models.test/v1","api_key_env":"MODEL_KEY"`)), "yes",
		"the secret in its variable MODEL_KEY, and each input, to http://models.test/v1, unencrypted", 0)
	reworded := o.shown(propose(counting("count@1", "count@2", "Count it.", "Guess.", `[\"n\"]`, `[]`, "> 9", "> 90")), "unknown", "not analysed", 0)
	for _, want := range []string{`{prompt of count, line 2 "Count it." "Guess."}`, `{output of count: required[0] "n" }`, "{validation.rules[0] small"} {
		if got := fmt.Sprint(reworded.Evidence.Diff); !strings.Contains(got, want) {
			t.Errorf("%s is not in %s", want, got)
		}
	}

	// Two specs may share a task's name just for different agents.
	rival := propose(counting("desk", "rival", `"bot"`, `"new"`))
	o.enact(intent.TaskSpec, counting("desk", "third", `"bot"`, `"n*"`))
	refusedAs(t, o.checker.check(rival), intent.CodeConflict)
}

func TestASpecCannotReachTheServersDiskOrSecrets(t *testing.T) {
	o := newOffice(t)
	onDisk := t.TempDir() + "/N.json"
	testkit.Must(t, os.WriteFile(onDisk, []byte("{}"), 0o600))
	const address = `"base_url":"https://models.test"`
	for content, want := range map[string]string{
		counting(`"output":"N"`, `"output":"`+onDisk+`"`):                            "there is no schema",
		counting(`\"type\":\"object\"`, `\"$ref\":\"file://`+onDisk+`\"`):            "does not exist",
		counting(`"files":{`, `"files":{"prompts/count@1.5.md":"Decoy.",`):           "does not use",
		counting(`,"agents":["bot"]`, ``):                                            "no task lists its agents",
		counting("Read it.", "Use "+testkit.Token()):                                 "looks like a secret",
		live(address + `,"api_key_env":"BRIDLE_DATABASE"`):                           "the server's own",
		live(address + `,"api_key_env":"PGPASSWORD"`):                                "the server's own",
		live(`"base_url":"https://api.example.com@models.test"`):                     "no user",
		live(`"base_url":"https://m` + "\u043e" + `dels.test"`):                      "ASCII",
		`{"apiVersion":"bridle/v1","kind":"Harness","metadata":{"name":"unpacked"}}`: "spec",
	} {
		_, err := o.maker.Propose(t.Context(), intent.Proposal{Kind: intent.TaskSpec, Reason: "r", Content: json.RawMessage(content)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	// A field's name is no secret.
	o.maker.propose(intent.TaskSpec, counting(`\"type\":\"object\"`, `\"properties\":{\"password\":{\"type\":\"string\"},\"api_key\":{}}`))

	t.Setenv("BRIDLE_DATABASE", "postgres://bridle:made-up@db.test/bridle")
	t.Setenv("DB_PASSWORD", "made-up")
	s, err := spec.Unpack([]byte(live(address+`,"api_key_env":"DB_PASSWORD"`)), intent.Limits{})
	testkit.Must(t, err)
	if _, err := s.Provider.Start(); err == nil {
		t.Error("the database's password would be sent")
	}
}

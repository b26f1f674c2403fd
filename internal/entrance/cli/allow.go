package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/except"
	"github.com/bridle/bridle/internal/entrance/personal"
	"github.com/bridle/bridle/internal/entrance/summary"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/rules/guard"
)

type allowCmd struct {
	Question   string `arg:"" optional:"" help:"A record's number or a request's id. Default: the latest question."`
	AnyArgs    bool   `help:"Allow the command's leading words, or the tool, with any further arguments. Hold rules still apply to those."`
	Everywhere bool   `xor:"file" help:"Change your own policy, for every project. Default: your exceptions for the call's project."`
	Policy     string `xor:"file" env:"BRIDLE_POLICY" placeholder:"FILE" help:"The policy to change. Default: your set-up's, or the project's guard.yaml."`
	Confirming
}

type allowResult struct {
	Record  int64           `json:"record"`
	File    string          `json:"file"`
	Changes []except.Change `json:"changes"`
}

func cannotAllow(format string, args ...any) error {
	return refusal.New(intent.CodeConflict, format, args...)
}

const onServer = "the policy is on a server, where a change takes two admins; edit its file, and run `bridle policy propose`"

func (c *allowCmd) Run(a *app) error {
	if a.Server != "" {
		return cannotAllow(onServer)
	}
	s, err := a.reader()
	if err != nil {
		return err
	}
	q, err := c.find(a, s.site)
	if err != nil {
		return err
	}
	path, original, err := c.file(a, q)
	if err != nil {
		return err
	}
	changed, err := c.change(a, s.site, original, q)
	if err != nil {
		return fmt.Errorf("record %d, %s: %w", q.Record.Seq, about(q), err)
	}
	a.noteUntrusted(q.Hosted().Root)
	err = c.confirm(a, "Make this change?", func(out *printer) {
		out.line("Question  record %d, %s", q.Record.Seq, about(q))
		out.line("File      %s", path)
		out.changes(changed.Changes)
	})
	if err != nil {
		return err
	}
	if _, now, err := c.file(a, q); err != nil || now.Text != original.Text {
		return cmp.Or(err, cannotAllow("%s has changed meanwhile, and is left as it is; run this again", path))
	}
	if err := replaceFile(path, []byte(changed.Text)); err != nil {
		return err
	}
	asJSON(a, allowResult{q.Record.Seq, path, changed.Changes})
	a.line("Done. The call passes from now on; to undo this, take that out of the file.")
	return nil
}

func about(q *history.Entry) string {
	return strings.TrimSpace(q.Record.Tool + " " + words.Subject(q.Concealed()))
}

func (p *printer) changes(changes []except.Change) {
	for _, change := range changes {
		if change.Rule == "" {
			p.line("An allow rule:")
		} else {
			p.line("An exception to rule %s:", change.Rule)
		}
		for _, line := range change.Removed {
			p.line("  - %s", line)
		}
		for _, line := range change.Added {
			p.line("  + %s", line)
		}
	}
}

// find returns the question that is named, or else the latest.
func (c *allowCmd) find(a *app, s site) (*history.Entry, error) {
	q := audit.Query{Action: intent.Hold, Newest: true}
	if c.Question != "" {
		seq, err := strconv.ParseInt(c.Question, 10, 62)
		if err != nil {
			var request intent.Approval
			if request, err = s.Approval(a.ctx, c.Question); err != nil {
				return nil, err
			}
			seq = request.Record
		}
		q = audit.Query{From: max(seq, 0), To: max(seq, 0) + 1}
	}
	for e, err := range history.FromLog(a.ctx, s, q) {
		if err != nil || c.Question != "" || !summary.IsEcho(e.Record.Code, e.Concealed()) {
			return e, err
		}
	}
	if c.Question != "" {
		return nil, refusal.New(intent.CodeNotFound, "%s is no decision on a call in %s; `bridle audit list --action hold` shows the questions",
			c.Question, s.Store())
	}
	return nil, refusal.New(intent.CodeNotFound, "nothing has been asked in %s", s.Store())
}

// checkQuestion refuses a decision that no change to a rule would turn, or that should not be made to last.
func checkQuestion(q *history.Entry) error {
	r := q.Record
	switch reasons := strings.Join(r.Reasons, "; "); {
	case cmp.Or(r.WouldHave, r.Action) == intent.Block:
		return cannotAllow("it was blocked, which is not a question; edit the policy if a rule of it is wrong: %s", reasons)
	case cmp.Or(r.WouldHave, r.Action) != intent.Hold:
		return cannotAllow("it was released, so there is nothing to allow")
	case !r.Ungoverned:
		return cannotAllow(onServer)
	case q.Untrusted:
		return cannotAllow("it was held for what its session had read, which no exception lifts; answer it each time: %s", reasons)
	case q.Cause == history.Secret || q.Secrets != nil:
		return cannotAllow("it holds a secret, which belongs in no policy")
	case q.Cause != "":
		return cannotAllow("%s", q.Why)
	}
	return nil
}

// change also allows the call as an MCP proxy knows it, if one took the hook's question for its own. It would now ask itself.
func (c *allowCmd) change(a *app, s site, file except.File, q *history.Entry) (except.File, error) {
	if err := checkQuestion(q); err != nil {
		return file, err
	}
	file, err := file.Allow(q.Call, c.AnyArgs)
	if errors.Is(err, except.ErrPasses) {
		return file, fmt.Errorf("%w; it was held for this: %s", err, strings.Join(q.Record.Reasons, "; "))
	} else if err != nil {
		return file, err
	}
	for later, err := range history.FromLog(a.ctx, s, audit.Query{Action: intent.Hold, From: q.Record.Seq + 1}) {
		if err != nil {
			return file, err
		}
		if summary.IsEcho(later.Record.Code, later.Concealed()) && later.Record.Policy == q.Record.Policy && checkQuestion(later) == nil &&
			strings.HasSuffix(q.Tool, later.Tool) && jsonv.Equal(later.Args, q.Args) {
			if both, err := file.Allow(later.Call, c.AnyArgs); err == nil {
				return both, nil
			}
		}
	}
	return file, nil
}

// askedBy reports whether a project's policy file is the one that asked. A record names its policy by content, and a
// repository may have a copy of the person's own, or a link to it. Theirs is then taken to have asked.
func (a *app) askedBy(path, own string, q *history.Entry) bool {
	p, err := a.loadPolicy(path)
	if err != nil || !a.isSetUp() {
		return err == nil
	}
	if theirs, err := a.loadPolicy(own); err == nil && theirs.Digest == p.Digest {
		return false
	}
	return p.Digest == q.Record.Policy
}

// file returns the one to change: the one that is named, the project's guard.yaml if that decided or there is
// no set-up, and otherwise one of the set-up's.
func (c *allowCmd) file(a *app, q *history.Entry) (path string, f except.File, err error) {
	home, root, err := a.place()
	if err != nil {
		return "", f, err
	}
	root = cmp.Or(q.Concealed().Get("host").Get("root").Text, root)
	path = c.Policy
	if beside := filepath.Join(root, "guard.yaml"); path == "" && !c.Everywhere && a.askedBy(beside, personal.BaseFile(home), q) {
		path = beside
	}
	f.Load = func(text string) (*guard.Policy, error) {
		return guard.Load(guard.Source{Name: path, Text: strings.NewReader(text), Limits: a.limits()})
	}
	if path == "" && !a.isSetUp() {
		return "", f, errors.New("the policy that asked is not known; name its file with --policy")
	} else if path == "" {
		files := personal.FilesOf(home, root)
		path, f.Adds = files.Exceptions, !c.Everywhere
		if c.Everywhere {
			path = files.Base
		}
		f.Load = func(text string) (*guard.Policy, error) {
			return files.InEffect(a.limits(), map[string][]byte{path: []byte(text)})
		}
	}
	text, err := textio.ReadFile(path, a.limits().Bytes)
	if f.Adds && (errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(text)) == 0) {
		text, err = fmt.Appendf(nil, "# What you allow in %s and its worktrees. Edit it as you like.\nallow:\n", textio.Visible(root)), nil
	}
	f.Text = string(text)
	return path, f, err
}

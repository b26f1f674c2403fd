package replay

import (
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/recall"
)

var (
	errTime       = Finding{Cause: causeTime, Why: "a rule reads the time, and a file does not say when its calls were made"}
	errNotStored  = Finding{Cause: causePast, Why: "a rule asks about its session's past what its decision did not, so the log has no answer"}
	errMayHaveRun = Finding{Cause: causePast, Why: "a rule looks for an earlier call, which cannot be judged"}
)

// A watch is one glob of an `after`, in one session.
type watch struct {
	agent, user, session string
	tools                glob.Glob
}

// watching returns the globs of a policy's `after` that match a tool.
func watching(p *guard.Policy, tool string) []glob.Glob {
	return slices.DeleteFunc(slices.Clone(p.Watched), func(g glob.Glob) bool { return !g.Match(strings.ToLower(tool)) })
}

func (s *supposed) Past(j *decide.Judged) cond.Past { return past{s, j} }

// A past is what really happened for a call from a log, and for a file's call what the side made of the lines before it.
type past struct {
	*supposed
	judged *decide.Judged
}

func (p past) Recall(q cond.Question) jsonv.Value {
	e, j := p.entry, p.judged
	w := watch{j.Agent, j.User, j.Session, glob.Glob(q.Name)}
	switch {
	case e.Logged():
		stored := recall.Stored{Facts: e.Read, Time: e.Record.Time}
		if answer := stored.Recall(q); !stored.Missed {
			return answer
		}
		if answer := p.log.calls(e, w, j.Guard.Guard); q.About == cond.Calls && answer != "" {
			return jsonv.Own([]byte(answer))
		}
		p.unknown = errNotStored
	case q.About == cond.Now:
		p.unknown = errTime
	case q.About == cond.Calls && p.mayHaveRun[w]:
		p.unknown = errMayHaveRun
	default:
		return p.Memory.Past(j).Recall(q)
	}
	return jsonv.Value{}
}

// logRuns holds what the records so far show of the calls that may have run. They do not show outcomes.
type logRuns struct {
	latest map[watch]time.Time
	// unplaced is by agent and glob alone, for the calls whose session is not known.
	unplaced map[watch]bool
}

func (l *logRuns) add(e *history.Entry, p *guard.Policy) {
	r := e.Record
	if r.Action != intent.Allow && r.Action != intent.Redact && r.Code != intent.CodeAskUser {
		return
	}
	for _, tools := range watching(p, r.Tool) {
		// What is concealed only as the echo of a secret is plain in the session's other calls.
		if e.Call == nil || e.Repeats && (in(e.Secrets, "user") || in(e.Secrets, "session")) {
			l.unplaced[watch{agent: r.Agent, tools: tools}] = true
		} else {
			l.latest[watch{r.Agent, e.User, e.Session, tools}] = r.Time
		}
	}
}

// calls returns the JSON of a cond.Earlier that gives a policy's rules the true answer, or "" if the records do not settle that.
func (l *logRuns) calls(e *history.Entry, w watch, p *guard.Policy) string {
	latest, found := l.latest[w]
	if !found && e.Whole && !l.unplaced[watch{agent: w.agent, tools: w.tools}] {
		return `{}`
	}
	needsOutcome := slices.ContainsFunc(p.Rules, func(r guard.Rule) bool {
		named := r.Tools == nil || glob.Any(r.Tools, strings.ToLower(e.Tool))
		return named && slices.ContainsFunc(r.WithExceptions(), func(r *guard.Rule) bool {
			return r.After != nil && (r.Action == intent.Allow || r.After.Succeeded) && slices.Contains(r.After.Tools, w.tools)
		})
	})
	if found && !needsOutcome && e.Record.Time.Sub(latest) < recall.SessionLife {
		return `{"released":1}`
	}
	return ""
}

// mayTurnOnPast reports whether a ruling that was made with part of the past unknown might be another
// were that known. In doubt an allow rule does not match, and any other does and is then among the Rules.
func mayTurnOnPast(ruling guard.Ruling, p *guard.Policy) bool {
	behind := func(recalls bool) bool {
		return slices.ContainsFunc(p.Rules, func(r guard.Rule) bool {
			return r.Action != intent.Allow && r.Recalls == recalls && slices.Contains(ruling.Rules, r.Label)
		})
	}
	if ruling.Action == intent.Block {
		return ruling.Code != intent.CodeRuleBlocked || !behind(false)
	}
	return ruling.Code == intent.CodeNoRuleMatched || behind(true)
}

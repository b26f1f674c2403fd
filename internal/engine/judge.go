package engine

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/call"
	"github.com/bridle/bridle/internal/guard"
	"github.com/bridle/bridle/internal/provenance"
)

// A judged call has been through the pure part of the decision, outside any transaction.
type judged struct {
	id           string
	call, sealed *call.Call
	// stored is the sealed call with its findings, as it lies beside the log.
	stored []byte
	// verdict stands unless the session gives cause for distrust. Then untrusted does, which
	// is nil, like targets, if the session has no bearing on the call.
	verdict   guard.Verdict
	untrusted *guard.Verdict
	targets   []provenance.Target
}

// judge takes over c. fits, if not nil, says whether the caller could run it with masked arguments.
func (e *Engine) judge(c *call.Call, fits func(args []byte) bool) *judged {
	named := c.Agent
	c.Agent = e.agent(named)
	hits, j := c.Scan(), &judged{id: call.Label(c.ID), call: c}
	decide := func(k *guard.Case) guard.Verdict {
		v := k.Decide()
		if v.ID = j.id; fits != nil && v.Masked() && !fits(v.Args) {
			v.Block(guard.CodeCannotRedact, "a redact rule matched, and the tool cannot take the masked arguments")
		}
		if named != "" && named != c.Agent {
			v.Stop(guard.CodeWrongAgent, "the key is agent "+c.Agent+"'s, and the call names "+named)
		}
		return v
	}
	k := e.config.Policy.Inspect(c, hits)
	if j.verdict = decide(k); k.Sensitive() && j.verdict.Action != intent.Block {
		j.untrusted, j.targets = new(decide(k.Untrusted())), k.Targets()
	}
	j.sealed = c.Seal(hits, func(secret string) string { return e.log.Keys().MAC("secret", secret) })
	carried := slices.DeleteFunc(slices.Clone(hits), func(hit call.Hit) bool { return !hit.Carried() })
	findings, _ := json.Marshal(call.Findings(carried)) // Findings are valid text and integers.
	j.stored = slices.Concat([]byte(`{"findings":`), findings, []byte(`,"intent":`), j.sealed.Value().Canonical(), []byte("}"))
	return j
}

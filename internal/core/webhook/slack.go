package webhook

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/internal/rules/guard"
)

// slackText keeps a name from being read as a mention, a link or markup.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")

func code(text string) string { return "`" + slackText.Replace(text) + "`" }

func (n notice) slack() ([]byte, error) {
	text := n.sentence()
	if n.Data.URL != "" {
		text += " <" + slackText.Replace(n.Data.URL) + "|Open the console>"
	}
	return json.Marshal(map[string]string{"text": text})
}

func (n notice) sentence() string {
	d, by := n.Data, "An operator"
	if d.By != "" {
		by = code(d.By)
	}
	if d.OnBehalfOf != "" {
		by += ", for " + code(d.OnBehalfOf) + ","
	}
	_, did, _ := strings.Cut(n.Type, ".")
	change := code(strings.TrimSpace(fmt.Sprint(d.Kind, " ", d.Name, " ", d.Version)))
	switch n.Type {
	case Requested:
		return fmt.Sprintf("%s wants to call %s, which needs %s. Review it with %s.",
			code(d.Agent), code(d.Tool), code(guard.Approvers(d.Requires)), code("bridle approvals show "+d.ApprovalID))
	case Expiring:
		return fmt.Sprintf("The call of %s by %s still needs %s, and its request expires at %s. Review it with %s.",
			code(d.Tool), code(d.Agent), code(guard.Approvers(d.Requires)), d.Expires.UTC().Format("15:04 MST on 2 January"),
			code("bridle approvals show "+d.ApprovalID))
	case Approved, Rejected:
		return fmt.Sprintf("%s %s the call of %s by %s. Request %s is now %s.",
			by, did, code(d.Tool), code(d.Agent), code(d.ApprovalID), d.Status)
	case Proposed:
		return fmt.Sprintf("%s proposed %s, which needs another admin. It is change %s.", by, change, code(d.ChangeID))
	case ChangeApproved, ChangeRejected:
		return fmt.Sprintf("%s %s %s.", by, did, change)
	case Frozen:
		return fmt.Sprintf("%s froze %s, whose calls are now blocked.", by, code(d.Agent))
	case Unfrozen:
		return fmt.Sprintf("%s lifted the freeze of %s.", by, code(d.Agent))
	}
	return fmt.Sprintf("A check of Bridle's log failed at record %d: the store was changed outside Bridle. Run %s.",
		d.Record, code("bridle audit verify"))
}

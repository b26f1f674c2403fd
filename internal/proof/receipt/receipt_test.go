package receipt

import (
	"crypto/ed25519"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/testkit"
)

// Whoever holds the log's key can write any records, so these are made by hand. Just the signature is the person's own.
func TestAProposalMustHoldTheEvidenceThatWasSigned(t *testing.T) {
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	testkit.Must(t, err)
	key, err := sshsig.PublicKey(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
	testkit.Must(t, err)
	evidence := map[string]*intent.Evidence{"none": nil, "kind": {Widens: "no"}, "grim": {Widens: "yes"}}
	for shown := range evidence {
		statement, err := approval.DraftStepUp(intent.Change{ID: "c", Content: []byte("{}"), Evidence: evidence[shown]}, intent.Approve, "", time.Now())
		testkit.Must(t, err)
		signature, err := sshsig.Sign(signer, approval.ChangeNamespace, statement)
		testkit.Must(t, err)
		for logged := range evidence {
			text, _, err := approval.EncodeEvidence(evidence[logged])
			testkit.Must(t, err)
			err = records{
				1: {Seq: 1, Type: "key_added", Identity: &intent.Identity{Name: "checker", SSHKeys: []string{key}}},
				2: {Seq: 2, Type: "proposal", By: "maker", Content: "{}", Evidence: string(text)},
				3: {Seq: 3, Type: "change_answer", About: 2, By: "checker", Statement: string(statement), Signature: signature},
				4: {Seq: 4, Type: "decision", Changes: []int64{3}},
			}.checkSignatures(4)
			if shown == logged && err != nil || shown != logged && !strings.Contains(fmt.Sprint(err), "proposal's evidence") {
				t.Errorf("%s evidence was signed, and %s logged: got %v", shown, logged, err)
			}
		}
	}
}

package chain_test

import (
	"fmt"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/internal/proof/chain"
	"github.com/bridle/bridle/internal/proof/tree"
	"github.com/bridle/bridle/internal/state/logkey"
	"github.com/bridle/bridle/internal/testkit"
)

func TestAKeyIsTakenOverOnlyWithTheOldOnesSignature(t *testing.T) {
	keys := make([]*logkey.Keys, 3)
	for i := range keys {
		var err error
		keys[i], err = logkey.Random().Derive("bridle/test")
		testkit.Must(t, err)
	}
	owner, heir, thief := keys[0], keys[1], keys[2]
	verifies := func(first, signer *logkey.Keys, at func(tlog.Hash) tlog.Hash) bool {
		genesis := fmt.Appendf(nil, `{"v":1,"seq":0,"type":"genesis","log":"bridle/test","key":%q}`, first.Public)
		prev := tlog.RecordHash(genesis)
		proof, err := chain.SignRotation(at(prev), heir.Public, signer, heir)
		testkit.Must(t, err)
		v, err := chain.NewVerifier(chain.Trust{Key: owner.Public})
		testkit.Must(t, err)
		var log tree.Tree
		for _, record := range [][]byte{genesis, fmt.Appendf(nil, `{"v":1,"seq":1,"type":"rotation","log":"bridle/test","prev":%q,"key":%q,"signature":%q}`, prev, heir.Public, proof)} {
			v.Add(record)
			log.Append(tlog.RecordHash(record))
		}
		checkpoint, err := log.Sign(heir)
		testkit.Must(t, err)
		report, err := v.Finish(checkpoint)
		testkit.Must(t, err)
		return report.OK
	}
	here, elsewhere := func(h tlog.Hash) tlog.Hash { return h }, func(tlog.Hash) tlog.Hash { return tlog.Hash{} }
	if !verifies(owner, owner, here) {
		t.Error("a true rotation failed")
	}
	if verifies(owner, thief, here) || verifies(owner, heir, here) || verifies(owner, owner, elsewhere) || verifies(thief, thief, here) {
		t.Error("a forged rotation verified")
	}
}

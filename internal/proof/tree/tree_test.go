package tree_test

import (
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/internal/proof/tree"
	"github.com/bridle/bridle/internal/testkit"
)

func TestAgreesWithTlogAtEverySmallSize(t *testing.T) {
	var theirs []tlog.Hash
	var ours [][]byte
	reader := func(get func(int64) tlog.Hash) tlog.HashReaderFunc {
		return func(indexes []int64) (hashes []tlog.Hash, _ error) {
			for _, i := range indexes {
				hashes = append(hashes, get(i))
			}
			return hashes, nil
		}
	}
	readTheirs := reader(func(i int64) tlog.Hash { return theirs[i] })
	readOurs := reader(func(i int64) tlog.Hash {
		leaf, offset := tree.Locate(i)
		return tlog.Hash(ours[leaf][offset:])
	})
	var grown tree.Tree
	for n := range int64(140) {
		hashes, err := tlog.StoredHashes(n, []byte{byte(n)}, readTheirs)
		testkit.Must(t, err)
		theirs, ours = append(theirs, hashes...), append(ours, grown.Append(tlog.RecordHash([]byte{byte(n)})))
		want, err := tlog.TreeHash(n+1, readTheirs)
		testkit.Must(t, err)
		resumed, err := tree.Resume(n+1, readOurs)
		testkit.Must(t, err)
		if grown.Root() != want || resumed.Root() != want {
			t.Fatalf("the root of %d leaves differs", n+1)
		}
	}
}

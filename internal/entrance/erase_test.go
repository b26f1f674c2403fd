package entrance

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/bridle/bridle/internal/testkit"
)

// The server has the store open throughout, and the search takes in the files that hooks and proxies keep.
func TestErasingLeavesNothingOfAnyEntrance(t *testing.T) {
	root := newRepository(t)
	t.Chdir(filepath.Join(root, "svc"))
	agents := row{Policy: object{
		"provenance": "balanced", "allow": []object{{"tool": "*lookup"}}, "hold": []object{{"tool": "*pay", "approver": "finance"}},
		"remember": object{"orders": object{"from": "*lookup", "key": "result.id"}},
	}}.agents(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	const user, marker = "mia-7731", "marker-of-hers"
	for _, s := range []step{
		{Call: "lookup", User: user, Context: object{"plan": marker}, Args: object{marker: marker}, Returns: `{"id":"` + marker + `"}`},
		{Call: "pay", User: user, Args: object{"to": marker}},
	} {
		each(t, agents, func(a *agent) (facts, error) { return a.take(ctx, s, root) })
	}
	site := agents[0].site
	found := func() (places []string) {
		testkit.Must(t, filepath.WalkDir(filepath.Dir(site.data), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			for _, text := range []string{user, marker} {
				if bytes.Contains(append(content, path...), []byte(text)) {
					places = append(places, text+" in "+path)
				}
			}
			return err
		}))
		return places
	}
	if found() == nil {
		t.Fatal("nothing was stored")
	}
	answer, err := site.request(ctx, site.personKey, "/audit/erase", encode(object{"user": user}))
	if want := fmt.Appendf(nil, `"erased":%d,`, 2*len(agents)); !bytes.Contains(answer, want) || found() != nil {
		t.Errorf("got %s and %v, want %s; left: %q", answer, err, want, found())
	}
}

package browser

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/bridle/bridle/internal/testkit"
)

// axe returns the source of axe-core, at the version that interop/package.json pins.
var axe = sync.OnceValues(func() ([]byte, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return nil, err
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	return os.ReadFile(filepath.Join(root, "interop", "node_modules", "axe-core", "axe.min.js"))
})

// violations gives a line for each element that has a serious or critical fault. It first ends any transition of colours.
const violations = `(async () => {
	for (const animation of document.getAnimations()) animation.cancel();
	const {violations} = await axe.run({resultTypes: ["violations"], preload: false});
	return violations.filter(v => v.impact === "serious" || v.impact === "critical")
		.flatMap(v => v.nodes.map(n => v.id + ": " + n.html + "\n" + n.failureSummary));
})()`

// Accessible fails the test if axe-core finds anything serious or critical on the page as it stands, in light or in dark.
// Without axe-core it skips the rest of the test.
func (b *Tab) Accessible(name string) {
	b.t.Helper()
	if found := b.inaccessible(); len(found) > 0 {
		b.t.Errorf("%s is not accessible:\n%s", name, strings.Join(found, "\n"))
	}
}

func (b *Tab) inaccessible() (found []string) {
	b.t.Helper()
	source, err := axe()
	if err != nil {
		testkit.Skip(b.t, "this needs axe-core; run npm ci in interop: "+err.Error())
	}
	if !Eval[bool](b, `"axe" in window`) {
		Eval[bool](b, string(source)+"\n;true")
	}
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(b.Ctx, emulation.SetEmulatedMedia,
			emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		testkit.Must(b.t, err)
		for _, fault := range Eval[[]string](b, violations) {
			found = append(found, scheme+": "+fault)
		}
	}
	return found
}

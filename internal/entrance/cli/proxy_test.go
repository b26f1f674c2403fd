package cli

import (
	"net"
	"runtime"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

func TestACallFromAnotherMachineHasJustTheFolderThatItNames(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the calls name POSIX paths")
	}
	policy, err := guard.Load(guard.Source{Text: strings.NewReader(hook.Starter)})
	testkit.Must(t, err)
	a := new(app)
	a.Data = t.TempDir()
	describe, err := new(proxyCmd).describer(a, policy, &net.TCPAddr{IP: net.IPv4zero})
	testkit.Must(t, err)
	for _, folder := range []string{"", "src", "/etc"} {
		in := describe("exec_command", jsonv.Own([]byte(`{"cmd":"ls","workdir":"`+folder+`"}`)), jsonv.Value{})
		if in.Cwd != folder || in.Host.Root != "" || in.Host.Veto != "" {
			t.Errorf("%q: in %q on %+v", folder, in.Cwd, in.Host)
		}
	}
}

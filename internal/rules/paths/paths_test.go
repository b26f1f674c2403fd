package paths_test

import (
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/testkit"
)

// What a pattern makes of a path: an allow rule and a block rule both match, or the block rule
// alone does, or may, or neither does.
const (
	both     = "both"
	restrict = "restrict"
	maybe    = "maybe"
	neither  = "neither"
)

type row struct{ pattern, path, want string }

var globs = strings.NewReplacer("*", wild.Star)

func check(t *testing.T, frame *paths.Frame, rows []row) {
	t.Helper()
	for _, r := range rows {
		p, err := paths.ParsePattern(r.pattern)
		testkit.Must(t, err)
		place := frame.Locate(globs.Replace(r.path))
		has := frame.Zone(p).Has(place)
		if place.Lost {
			has = max(has, cond.Unknown)
		}
		got := [...]string{neither, maybe, restrict}[has]
		if frame.Grants([]paths.Pattern{p}, place) {
			if got = both; has != cond.True {
				got = "granted and not restricted"
			}
		}
		if got != r.want {
			t.Errorf("%s on %s: got %s, want %s", r.pattern, r.path, got, r.want)
		}
	}
}

func TestPatterns(t *testing.T) {
	check(t, paths.NewFrame(intent.Host{Root: "/home/u/app", Home: "/home/u"}, ""), []row{
		{"src/**", "src/a/b.go", both},
		{"src/**", "src", both},
		{"src/", "./src//.a/", both},
		{"src/**", "/home/u/app/src/a", both},
		{"src/**", "../app/lib/../src/a", both},
		{"src/**", "~/app/src/a", both},
		{"src/**", "src2/a", neither},
		{"src/**", "src/../a", neither},
		{"src/**", "/src/a", neither},
		{"src/*", "src/a/b", neither},
		{"src/*.go", "src/.go", both},
		{"src/**/*.go", "src/a.go", both},
		{"src/**.go", "src/a/b.go", both},
		{"src**", "src2/a", both},
		{"app/[id]/*", "app/[id]/page.tsx", both},
		{"../lib/**", "/home/u/lib/a", both},
		{"**", ".", both},
		{"**", "../a", neither},
		{"./**", "../a", neither},
		{".env", "a/.env", neither},
		{"**/.env", ".env", both},
		{"**/.env", "/srv/.env", restrict},
		{"**/.env", ".env.example", neither},
		{"~/.ssh/**", "../.ssh/id", both},
		{"/etc/**", "../../../../../etc/passwd", both},

		{"**/.env", ".ENV", restrict},
		{"**/.env", ".env. ", restrict},
		{"**/.env", ".env::$DATA", restrict},
		{"**/*:b", "a", neither},
		{"keys/**", "\u212aeys/a", restrict},
		{"caf\u00e9/**", "cafe\u0301/a", restrict},
		{"src/**", `src\a`, restrict},
		{"src/**", `src/..\..\a`, restrict},
		{"./**", " /etc/passwd", restrict},
		{"/etc/**", `"/etc/passwd"`, restrict},
		{"/etc/**", "file:///%65tc/passwd", restrict},
		{"src/**", "~/../src/a", restrict},
		{"src/**", "~root/a", maybe},
		{"src/**", "/proc/self/cwd/a", maybe},
		{"src/**", strings.Repeat("a/../", 1000) + "src/a", maybe},

		{"src/**", "src/*.go", both},
		{"**/*.pem", "a/*.pem", both},
		{"**/*.pem", "*", maybe},
		{"**/.env", ".e*", maybe},
		{"**/.env", "*", neither},
		{"**/.env", "**/*.go", neither},
		{"src/*", "src/**", maybe},
		{"src/**", "*/../a", maybe},
		{"src/**", "lib/.*/a", maybe},
	})
}

func TestCwd(t *testing.T) {
	host := intent.Host{Root: "/app", Home: "/home/u"}
	for _, cwd := range []string{"src", "/app/src", "lib/../src/"} {
		check(t, paths.NewFrame(host, cwd), []row{{"src/**", "a", both}, {"src/**", "../a", neither}, {"lib/*", "/app/lib/a", both}})
	}
	check(t, paths.NewFrame(host, "~other"), []row{{"src/**", "src/a", maybe}, {"src/**", "/app/src/a", both}})
}

func TestLinks(t *testing.T) {
	check(t, paths.NewFrame(intent.Host{Root: "/app", Links: map[string]string{
		"/app/src/out": "/etc/ssl", "/app/src/note": "../.env", "/app/src/loop": "loop", "/app/alias": "src", "/app/keys": "/mnt/keys",
		"/app/lib/a.txt": "../.env",
	}}, ""), []row{
		{"src/**", "src/out/new/file", restrict},
		{"/etc/**", "src/out/a", both},
		{"src/**", "src/out/../a", restrict},
		{"/etc/a", "src/out/../a", restrict},
		{"**/.env", "alias/note", both},
		{"**/.env", "missing/../src/note", both},
		{"src/**", "alias/a", both},
		{"keys/**", "keys/a", restrict},
		{"lib/**", "src/loop", maybe},
		{"**/.env", "lib/*.txt", maybe},
		{"lib/**", "lib/*.txt", restrict},
		{"**/.env", "lib/*.go", neither},
		{"/etc/**", "al*/o*/a", maybe},
	})
}

func TestWindows(t *testing.T) {
	check(t, paths.NewFrame(intent.Host{Root: `C:\app`, Home: `C:\Users\u`, Links: map[string]string{`C:\app\src\out`: `D:\data`}}, `c:\app`), []row{
		{"src/**", `src\a`, both},
		{"src/**", `c:/app\src\a`, both},
		{"src/**", `\\?\C:\app\src\a`, both},
		{"src/**", `\app\src\a`, both},
		{"src/**", "/c/app/src/a", both},
		{"src/**", `..\..\..\app\src\a`, both},
		{"src/**", `SRC\a`, restrict},
		{"src/**", `D:\app\src\a`, neither},
		{"src/**", `src\..\a`, neither},
		{"src/**", `C:a`, maybe},
		{`D:\data\**`, `src\out\a`, both},
		{"~/.ssh/**", `C:\USERS\u\.ssh\id`, restrict},
	})
}

func TestWithNoHost(t *testing.T) {
	check(t, paths.NewFrame(intent.Host{}, ""), []row{
		{"src/**", "src/a", both},
		{"src/**", "lib/a", neither},
		{"src/**", "/app/src/a", maybe},
		{"src/**", "../app/src/a", maybe},
		{"src/*", "/app/lib/a", neither},
		{"../lib/**", "../../lib/a", restrict},
		{"**/.env", "/app/.env", restrict},
		{"~/.ssh/**", "~/.ssh/id", both},
		{"~/.ssh/**", "/home/u/.ssh/id", maybe},
		{"~/.ssh/**", "src/a", neither},
		{"/home/u/.ssh/**", "~/.ssh/id", maybe},
		{"/etc/**", "../../etc/passwd", maybe},
		{"/etc/*", "src/a", neither},
	})
}

func TestAPathFromAnUnknownFolderMayMatchWhereItsNamesFit(t *testing.T) {
	rows := []row{
		{"/home/u/.ssh/id_*", "id_rsa", maybe},
		{"/home/u/.ssh/id_*", "notes", neither},
		{"/home/*/.ssh/**", "~/.ssh/id", maybe},
		{"**/.ssh/id_*", "id_rsa", maybe},
		{"svc/**/*.pem", "a/b.pem", maybe},
		{"svc/**/*.pem", "a/b.go", neither},
		{"svc/*/*", "a/b", neither},
		{"svc/config/**", "svc/config/key", both},
		{"svc/config/**", "web/config/key", neither},
		{"svc/config/**", "web/svc/config/key", neither},
		{"svc/config/key", "config/key/a", neither},
		{"../lib/**", "../../up/lib/a", maybe},
		{"~/repo/config/**", "~/config/key", neither},
	}
	for _, pattern := range []string{
		"/srv/repo/svc/config/**", "/srv/*/config/**", "/srv/**/svc/config/*", "C:/repo/config/**", "~/repo/config/**",
		"svc/config/**", "*/config/**", "../svc/config/**", "**/svc/config/**",
	} {
		for _, path := range []string{"config/key", "../config/key", "./a/../Config/key", `config\key`, "conf*/key"} {
			rows = append(rows, row{pattern, path, maybe})
		}
		for _, path := range []string{"notes", "src/a.go", "../notes", ".", ".."} {
			rows = append(rows, row{pattern, path, neither})
		}
	}
	check(t, paths.NewFrame(intent.Host{}, ""), rows)

	// A relative cwd places a path in the project, but not on the machine.
	check(t, paths.NewFrame(intent.Host{}, "."), []row{{"svc/config/**", "config/key", neither}, {"/srv/*/config/**", "config/key", maybe}})
	check(t, paths.NewFrame(intent.Host{}, "/srv/web"), []row{{"svc/config/**", "config/key", neither}})
	check(t, paths.NewFrame(intent.Host{Root: "/srv"}, ""), []row{{"svc/config/**", "config/key", neither}})
	check(t, paths.NewFrame(intent.Host{Home: "/home/u"}, ""), []row{{"svc/config/**", "config/key", maybe}, {"~/*/config/**", "config/key", maybe}})
}

// spellAll returns each start followed by one to three of the names.
func spellAll(starts []string, names ...string) (all []string) {
	for range 3 {
		var longer []string
		for _, start := range starts {
			for _, name := range names {
				all = append(all, start+name)
				longer = append(longer, start+name+"/")
			}
		}
		starts = longer
	}
	return all
}

// Proofs of widening rest on this, whatever a call says of its machine.
func TestRestrictsHoldsOnEveryHost(t *testing.T) {
	var patterns []paths.Pattern
	for _, text := range append(spellAll([]string{"", "/", "~/", "../"}, "a", "b", "*", "**"), "a*", "a*/**", "b/a*", "*:b", "a:b") {
		p, err := paths.ParsePattern(text)
		testkit.Must(t, err)
		patterns = append(patterns, p)
	}
	var pairs [][2]int
	paired := map[int]bool{}
	for i, wide := range patterns {
		for j, narrow := range patterns {
			if i != j && wide.Restricts(narrow) {
				pairs = append(pairs, [2]int{i, j})
				paired[i], paired[j] = true, true
			}
		}
	}
	if len(pairs) < 100 {
		t.Fatalf("%d pairs show too little", len(pairs))
	}
	files := append(spellAll([]string{"", "/", "~/", "../"}, "a", "b", "c"), ".", "..", "/", "~", "*", "*/b", "../*", "../a/**")
	for _, host := range []intent.Host{{}, {Root: "/c/a"}, {Home: "/c"}, {Root: "/c/a", Home: "/c"}, {Root: "/", Home: "/"}} {
		for _, cwd := range []string{"", "a"} {
			frame := paths.NewFrame(host, cwd)
			for _, file := range files {
				place := frame.Locate(globs.Replace(file))
				has, reaches := make([]cond.Truth, len(patterns)), make([]bool, len(patterns))
				for i := range paired {
					zone := frame.Zone(patterns[i])
					has[i] = zone.Has(place)
					reaches[i] = has[i] != cond.False || zone.Under(place) && !frame.InProject(place)
				}
				for _, pair := range pairs {
					if wide, narrow := pair[0], pair[1]; has[wide] < has[narrow] || reaches[narrow] && !reaches[wide] {
						t.Fatalf("%s matches %s, and %s does not, on host %v in %q", patterns[narrow].Text, file, patterns[wide].Text, host, cwd)
					}
				}
			}
		}
	}
}

func TestBadPatterns(t *testing.T) {
	for _, text := range []string{"", `src\**`, "*.{a,b}", "a?", "!src/**", "$HOME/a", "~u/a", "*/../a", "a**b", "***", "a\x01"} {
		if _, err := paths.ParsePattern(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

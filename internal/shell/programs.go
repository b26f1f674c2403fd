package shell

import "strings"

// A kind says how a program runs other commands, or changes the shell.
type kind uint8

const (
	plain   kind = iota
	wraps        // runs its operands as a command
	joins        // joins its operands, and has a shell run them
	isShell      // takes a line after -c
	isFind
	isGit
	opaque // runs commands in a way that is not followed

	sources  // runs a file in this shell
	defers   // takes lines that run later
	moves    // changes folder
	declares // takes variables' names and assignments
	fills    // sets the variables that it names
	tests    // takes a variable's name after -v
	widens   // may change what globs match
)

// isBuiltin reports whether the kind is the shell's own, and so not that of a file with the same name.
func (k kind) isBuiltin() bool { return k >= sources }

// A program is what is known about one. Lists of options are separated by spaces. An option
// that is in none is read both with a value and without.
type program struct {
	kind kind
	// bare options take no value, and optional ones take one only if it is attached. The rest
	// take one: any at all, a text that names no file, a folder to work in, or a line to run.
	bare, optional, valued, texts, folders, lines string
	// whole says that -abc is one option, the same as --abc.
	whole bool

	// subcommands says that the first operand is one, groups lists words that may come before
	// it, and shortens says that it may be abbreviated.
	subcommands, shortens bool
	groups                string

	// skips is how many operands come before a wrapper's command.
	skips int
	// With an idle option a wrapper runs nothing. With an interactive one, or with any if that
	// is "*", it runs its input unless it is given a command. With a veiling one, what it runs is unknown.
	idle, interactive, veiling string
	// assigns says that it takes NAME=value, and feeds that it adds arguments from its input.
	assigns, feeds bool
	// builtin says that the command runs in this shell, and remote that it runs in some other folder.
	builtin, remote bool
	// evaluates lists the letters of options with which a builtin evaluates text.
	evaluates string

	// fileless says that no operand is a file, and searches that the first is a pattern.
	fileless, searches bool
	// effect is what it does to its operands. If it copies, the last is where the others go.
	effect Effect
	copies bool
	// recursive lists the options with which it goes through folders, or is "*" if it always does.
	recursive string
}

func has(list, item string) bool {
	for entry := range strings.SplitSeq(list, " ") {
		if entry == item {
			return item != ""
		}
	}
	return false
}

var unlisted = &program{}

// programs is keyed by name, or by name and subcommand. A key may list several, with commas.
var programs = index(map[string]*program{
	"command":                        {kind: wraps, builtin: true, bare: "-p", idle: "-v -V"},
	"builtin,noglob,nocorrect":       {kind: wraps, builtin: true},
	"eval":                           {kind: joins, builtin: true},
	"exec":                           {kind: wraps, bare: "-c -l", texts: "-a"},
	"env":                            {kind: wraps, assigns: true, bare: "- -i -0 -v --ignore-environment --null --debug", valued: "-P", texts: "-u -a --unset --argv0", folders: "-C --chdir", veiling: "-S --split-string"},
	"sudo,doas":                      {kind: wraps, assigns: true, bare: "-A -b -E -H -k -n -P -S --preserve-env --non-interactive", texts: "-u -g -p -C -T -U -r -t --user --group --prompt", folders: "-D --chdir", interactive: "-s -i --shell --login", veiling: "-R --chroot"},
	"su,runuser":                     {kind: wraps, lines: "-c --command --session-command", interactive: "*", skips: 1, remote: true, veiling: "-u --user"},
	"xargs":                          {kind: wraps, feeds: true, bare: "-0 -r -t -p -x -o --null --no-run-if-empty --verbose", optional: "-i -e -l --replace --eof --max-lines", valued: "-a --arg-file", texts: "-I -J -n -P -L -s -d -E --max-args --max-procs --max-chars --delimiter"},
	"time":                           {kind: wraps, bare: "-p -v -a -l -q --verbose --portability", valued: "-o --output", texts: "-f --format"},
	"timeout,gtimeout":               {kind: wraps, skips: 1, bare: "-v -f -p --foreground --preserve-status --verbose", texts: "-s -k --signal --kill-after"},
	"nice":                           {kind: wraps, texts: "-n --adjustment"},
	"ionice":                         {kind: wraps, bare: "-t", texts: "-c -n --class --classdata"},
	"stdbuf":                         {kind: wraps, texts: "-i -o -e --input --output --error"},
	"flock":                          {kind: wraps, skips: 1, bare: "-s -x -e -n -o -u -F", texts: "-w -E --timeout", lines: "-c --command"},
	"chroot":                         {kind: wraps, skips: 1, remote: true, interactive: "*"},
	"taskset,chrt,repeat":            {kind: wraps, skips: 1},
	"nohup,setsid,busybox,toybox":    {kind: wraps},
	"caffeinate,unbuffer,chronic":    {kind: wraps},
	"strace,ltrace,valgrind,arch":    {kind: wraps},
	"fakeroot,unshare,nsenter":       {kind: wraps, interactive: "*"},
	"pkexec,setpriv,prlimit,xcrun":   {kind: wraps},
	"npx,bunx,uvx,npm exec,npm x":    {kind: wraps, bare: "-y --yes --no --no-install", texts: "-p --package --from --with", lines: "-c --call"},
	"pnpm exec,pnpm dlx,bundle exec": {kind: wraps},
	"uv run,poetry run,pipenv run":   {kind: wraps, bare: "-m -q --frozen --locked --no-sync", texts: "-p --with --python --extra --group", folders: "--directory"},
	"watch":                          {kind: joins, bare: "-t -b -e -g -c -p", optional: "-d --differences", texts: "-n --interval", veiling: "-x --exec"},
	"ssh":                            {kind: joins, skips: 1, remote: true, bare: "-4 -6 -A -a -C -f -N -n -q -T -t -v -X -x -Y", valued: "-i -F -E -S -o", texts: "-p -l -L -R -D -J -b -c -e -m -O -W"},

	"sh,bash,dash,ash,zsh,ksh,mksh,rbash": {kind: isShell},
	"source,.":                            {kind: sources},
	"trap,alias":                          {kind: defers, fileless: true},
	"fish,csh,tcsh,nu,pwsh,powershell,cmd,parallel,at,batch":   {kind: opaque},
	"fc,bind,compgen,complete,enable,let,coproc,emulate,sched": {kind: opaque},
	"hash":                           {kind: declares, fileless: true, evaluates: "p"},
	"cd,pushd,popd,chdir":            {kind: moves, effect: Reads},
	"export,readonly,unset":          {kind: declares, fileless: true, evaluates: "aA"},
	"declare,typeset,local,nameref":  {kind: declares, fileless: true, evaluates: "inaA"},
	"read,mapfile,readarray,getopts": {kind: fills, fileless: true, evaluates: "C", bare: "-r -s -e", texts: "-p -d -n -N -u"},
	"printf":                         {kind: tests, fileless: true},
	"test,[":                         {kind: tests, effect: Reads},
	"shopt,setopt":                   {kind: widens, fileless: true},

	"echo,true,false,:,[[,sleep,exit,return,set,seq,tr,kill,which,type,basename,dirname": {fileless: true},

	"git": {kind: isGit, subcommands: true, folders: "-C --work-tree", valued: "--git-dir --namespace --attr-source", texts: "-c --config-env", optional: "--exec-path",
		bare: "-p -P --paginate --no-pager --bare --no-replace-objects --no-optional-locks --literal-pathspecs --no-advice"},
	"git commit,git tag,git stash,git merge": {bare: "-a -q -s -v -n", optional: "-S -u", valued: "-F -t -C -c --file --template", texts: "-m --message"},
	"git rebase,git difftool":                {bare: "-i", lines: "-x --exec --extcmd"},
	"git fetch,git pull,git push,git clone":  {lines: "--upload-pack --receive-pack --exec"},
	"git rm,git clean":                       {effect: Removes},
	"git mv":                                 {effect: Removes, copies: true},
	"git add,git diff,git log,git show":      {effect: Reads},
	"gh":                                     {subcommands: true, texts: "-R --repo"},
	"gh pr,gh issue":                         {texts: "-t -b --title --body"},
	"npm":                                    {subcommands: true, shortens: true, bare: "-g -s -y --global --silent", folders: "--prefix -C", texts: "-w --workspace --registry --loglevel"},
	"pnpm":                                   {subcommands: true, groups: "recursive", bare: "-r -g -w --recursive", folders: "-C --dir", texts: "-F --filter"},
	"docker,podman":                          {subcommands: true, groups: "image container", bare: "-D --debug --tls --tlsverify", valued: "--config", texts: "-c -H -l --context --host --log-level"},
	"kubectl,oc,helm":                        {subcommands: true, valued: "--kubeconfig", texts: "-n -s --namespace --context --kube-context --cluster --user --server"},
	"go":                                     {subcommands: true, whole: true, folders: "-C"},
	"terraform,tofu":                         {subcommands: true, whole: true, folders: "-chdir"},
	"cargo":                                  {subcommands: true, bare: "-q -v --quiet --verbose --locked --offline --frozen", folders: "-C"},
	"bundle":                                 {subcommands: true, shortens: true},

	"pip,pip3,uv,poetry,pipenv,brew,apt,apt-get,systemctl,aws": {subcommands: true},

	"find":                      {kind: isFind, whole: true, effect: Reads},
	"script":                    {lines: "-c --command"},
	"wait":                      {fileless: true, veiling: "-p"},
	"make":                      {folders: "-C --directory"},
	"tar":                       {recursive: "*", folders: "-C --directory", lines: "-I --use-compress-program --to-command"},
	"zip,7z":                    {recursive: "*"},
	"grep,egrep,fgrep":          {effect: Reads, searches: true, recursive: "-r -R --recursive --dereference-recursive", valued: "-f --file", texts: "-e --regexp --exclude --exclude-dir"},
	"rg":                        {effect: Reads, searches: true, recursive: "*", valued: "-f --file", texts: "-e --regexp", lines: "--pre --hostname-bin"},
	"rm":                        {effect: Removes, bare: "-f -i -r -R -d -v --force --recursive"},
	"trash,trash-put,rimraf":    {effect: Removes},
	"unlink,chmod,chown,chgrp":  {effect: Removes},
	"mv":                        {effect: Removes, copies: true},
	"cp,scp":                    {effect: Reads, copies: true, recursive: "-r -R -a --recursive --archive"},
	"rsync":                     {copies: true, recursive: "*", lines: "-e --rsh"},
	"ln,install":                {copies: true},
	"ls,cat,head,tail,wc,stat":  {effect: Reads},
	"du,file,diff,cmp,realpath": {effect: Reads},
})

func index(table map[string]*program) map[string]*program {
	byName := map[string]*program{}
	for names, p := range table {
		for name := range strings.SplitSeq(names, ",") {
			byName[name] = p
		}
	}
	return byName
}

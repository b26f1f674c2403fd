package interop

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// confine has cmd start as root of new namespaces: with no network, with mounts of its own, and with all its processes ending when it does.
func confine(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID, Pdeathsig: syscall.SIGKILL,
	}
	if os.Geteuid() != 0 {
		mapUser(cmd.SysProcAttr, 0)
	}
	return nil
}

// mapUser makes this process's user appear as another.
func mapUser(attr *syscall.SysProcAttr, id int) {
	attr.Cloneflags |= syscall.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getegid(), Size: 1}}
}

// demote has a command of the confined process run as a user with no privileges.
func demote(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	if trueRoot() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	} else {
		mapUser(cmd.SysProcAttr, nobody)
	}
}

// furnish readies the namespaces from inside. It brings up loopback, and shows each pair's first path at its second. It also
// puts a copy in place of /etc, which lacks this machine's managed settings and may be given others.
func furnish(dir string, shown ...[2]string) error {
	if os.Getpid() != 1 {
		return errors.New("this process is not confined")
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	etc, original := filepath.Join(dir, "etc"), filepath.Join(dir, "etc.original")
	entries, err := os.ReadDir("/etc")
	err = errors.Join(err, os.Mkdir(etc, 0o755))
	for _, entry := range entries {
		if !slices.Contains([]string{"claude-code", "codex", "gemini-cli", "github-copilot", "opencode"}, entry.Name()) {
			err = errors.Join(err, os.Symlink(filepath.Join(original, entry.Name()), filepath.Join(etc, entry.Name())))
		}
	}
	for _, pair := range append(shown, [2]string{"/etc", original}, [2]string{etc, "/etc"}) {
		err = errors.Join(err, os.MkdirAll(pair[1], 0o755), unix.Mount(pair[0], pair[1], "", unix.MS_BIND|unix.MS_REC, ""))
	}
	return errors.Join(err, unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""), raiseLoopback())
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err == nil {
		request.SetUint16(unix.IFF_UP)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
	}
	return errors.Join(err, unix.Close(socket))
}

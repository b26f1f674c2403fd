package faults

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bridle/bridle/internal/testkit"
)

var unshared = flag.Bool("unshared", false, "set by onOwnDisk, for the copy of a test that has its own mounts")

const noMounts = "this needs a mount namespace and a tmpfs of its own"

// onOwnDisk runs the test again in a mount namespace, so that its small disk ends with it. That copy runs body.
func onOwnDisk(t *testing.T, size int, body func(disk string)) {
	t.Parallel()
	if *unshared {
		disk := t.TempDir()
		if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, fmt.Sprint("size=", size)); err != nil {
			t.Fatal(noMounts, err)
		}
		t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
		body(disk)
		return
	}
	testkit.WatchSources("..")
	cmd := exec.CommandContext(t.Context(), self(t),
		"-test.run=^"+t.Name()+"$", "-test.v", "-unshared", "-bridle="+*binary, fmt.Sprint("-soak=", *soak))
	cmd.SysProcAttr = asUser(0)
	cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWNS
	out, err := cmd.CombinedOutput()
	if cmd.Process == nil || strings.Contains(string(out), noMounts) {
		testkit.Skip(t, fmt.Sprintf("%s: %v\n%s", noMounts, err, out))
	}
	t.Logf("%s", out)
	testkit.Must(t, err)
}

// asUser has a program own this user's files under another id. With any but 0, their modes bind it.
func asUser(id int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Pdeathsig: syscall.SIGKILL,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getgid(), Size: 1}},
	}
}

func TestFullDisk(t *testing.T) {
	size := times(64, 256) << 20
	onOwnDisk(t, size, func(disk string) { testFullDisk(t, disk, size) })
}

func testFullDisk(t *testing.T, disk string, size int) {
	s := newSite(t, "--data", filepath.Join(disk, "store"))
	s.start(0)
	l := (&load{site: s}).begin()
	rounds, refused := times(2, 20), int64(0)
	for round := range rounds {
		l.windUp()
		before, ballast := l.failures(), filepath.Join(disk, "ballast")
		fill(t, ballast, size)
		// The write-ahead log is used again from its start, so some commits may still find room.
		err := l.refusal(before + 100)
		if wantUnavailable(t, err); !strings.Contains(err.Error(), "disk is full") {
			t.Errorf("the refusal does not name the cause: %v", err)
		}
		refused += l.failures() - before
		if round%2 == 1 { // Whoever finds it so may well kill it.
			s.kill(0)
		}
		testkit.Must(t, os.Remove(ballast))
		if round%2 == 1 {
			s.start(0)
		}
	}
	t.Logf("the disk was full %d times; %d calls refused", rounds, refused)
	l.finish()
}

// fill writes until there is no space, and never more than the disk's size.
func fill(t *testing.T, path string, size int) {
	f, err := os.Create(path)
	testkit.Must(t, err)
	defer f.Close()
	block := make([]byte, 1<<20)
	for written := 0; written < size && err == nil; written += len(block) {
		_, err = f.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk did not fill: %v", err)
	}
}

// Command playground builds the playground as a static folder, and can serve it. It runs from
// within the repository; see docs/playground.md.
package main

import (
	"bytes"
	"compress/gzip"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/bridle/bridle/internal/entrance/look"
)

func main() {
	out := flag.String("out", filepath.Join("dist", "playground"), "the `folder` to build")
	listen := flag.String("listen", "", "then serve it at this `address`, such as localhost:8000")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*out, *listen); err != nil {
		fmt.Fprintln(os.Stderr, "playground:", err)
		os.Exit(1)
	}
}

func run(out, address string) error {
	fmt.Println("Building", out)
	if err := build(out); err != nil || address == "" {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; give -listen another address, such as localhost:0 for any free port", err)
	}
	fmt.Printf("Open http://%s/ and press Ctrl+C here when you are done.\n", listener.Addr())
	server := http.Server{Handler: http.FileServer(http.Dir(out)), ReadHeaderTimeout: time.Minute}
	return server.Serve(listener)
}

//go:embed web/*.html web/*.css web/*.js
var web embed.FS

// engineFile is WebAssembly that the page unzips itself, so the download is small on any host.
// Some hosts would unzip or relabel a name that ended in .gz.
const engineFile = "engine.bin"

// build writes the playground's files into a folder, and leaves any others there alone.
func build(out string) error {
	engine, err := compile()
	if err != nil {
		return err
	}
	root, err := goTool("env", "GOROOT")
	if err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll(out, 0o755),
		os.WriteFile(filepath.Join(out, engineFile), engine, 0o644),
		copyFiles(out, os.DirFS(root), "lib/wasm/wasm_exec.js"), // It must be the compiler's own.
		copyFiles(out, look.Files, "*"),
		copyFiles(out, web, "web/*"),
	)
}

func compile() ([]byte, error) {
	scratch, err := os.MkdirTemp("", "playground")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	file := filepath.Join(scratch, "engine.wasm")
	if _, err := goTool("build", "-trimpath", "-ldflags=-s -w", "-o", file, "github.com/bridle/bridle/playground/wasm"); err != nil {
		return nil, err
	}
	module, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var zipped bytes.Buffer
	zip := gzip.NewWriter(&zipped)
	_, err = zip.Write(module)
	err = errors.Join(err, zip.Close())
	return zipped.Bytes(), err
}

func goTool(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS=js", "GOARCH=wasm"), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

func copyFiles(out string, from fs.FS, pattern string) error {
	names, _ := fs.Glob(from, pattern) // The patterns are well formed.
	if len(names) == 0 {
		return fmt.Errorf("%s is missing", pattern)
	}
	for _, name := range names {
		text, err := fs.ReadFile(from, name)
		if err == nil {
			err = os.WriteFile(filepath.Join(out, path.Base(name)), text, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/freqcap/freqcap/internal/testenv"
)

// scope is to the benchmark what testing.T is to a test: it ends on the first
// failure, and then stops whatever was started in it.
type scope struct {
	ctx      context.Context
	cleanups []func()
	err      error
}

// within runs f in a new scope, and returns its failure.
func within(f func(*scope)) error {
	ctx, cancel := context.WithCancel(context.Background())
	s := &scope{ctx: ctx}
	done := make(chan struct{})
	go func() {
		defer close(done)
		f(s)
	}()
	<-done
	cancel()
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	return s.err
}

func (s *scope) Helper()                          {}
func (s *scope) Cleanup(f func())                 { s.cleanups = append(s.cleanups, f) }
func (s *scope) Skipf(format string, args ...any) { s.Fatalf(format, args...) }

func (s *scope) Fatalf(format string, args ...any) {
	s.err = fmt.Errorf(format, args...)
	runtime.Goexit()
}

func (s *scope) must(err error) {
	if err != nil {
		s.Fatalf("%v", err)
	}
}

// file writes text under a relative name in a new folder, and returns its path.
func (s *scope) file(name, text string) string {
	path := filepath.Join(testenv.TempDir(s), name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// built returns *path. If that is empty, it first builds the program in dir, a
// folder of the repository, to last for the whole run.
func (b *bench) built(s *scope, path *string, dir string) string {
	if *path == "" {
		out := filepath.Join(testenv.TempDir(b.scope), filepath.Base(dir))
		build := exec.Command("go", "build", "-C", filepath.Join(testenv.Root(s), dir), "-o", out)
		if dir == "cmd/freqcap" { // as a release is built
			build.Args = append(build.Args, "-pgo=release.pgo")
		}
		if text, err := build.CombinedOutput(); err != nil {
			s.Fatalf("building %s: %v\n%s", dir, err, text)
		}
		*path = out
	}
	return *path
}

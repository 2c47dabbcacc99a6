// Package testenv starts real servers on free loopback ports, for tests and
// benchmarks. It works as root or not, and nothing that it starts outlives the
// calling process, even one that crashes or is killed.
//
// Where a program is missing the test is skipped, or fails if
// FREQCAP_TEST_REQUIRE is 1.
package testenv

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

// TB is the part of testing.TB that this package needs, so that a program
// which is not a test can supply its own. Fatalf and Skipf must not return.
type TB interface {
	Helper()
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
	Cleanup(func())
}

// Main runs the tests, stops what they shared, and exits. Call it from TestMain.
func Main(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // property tests, if there are any, are seeded unless the command line says otherwise
	code := m.Run()
	lasting.Lock()
	for _, cleanup := range slices.Backward(lasting.cleanups) {
		cleanup()
	}
	os.Exit(code)
}

// lasting holds what all the tests of one binary share.
var lasting struct {
	sync.Mutex
	cleanups []func()
	postgres *PostgresServer
	binary   string
}

// untilExit reports to one test, but leaves its cleanups to Main. The lock on
// lasting must be held while it is in use.
type untilExit struct{ TB }

func (untilExit) Cleanup(f func()) { lasting.cleanups = append(lasting.cleanups, f) }

// Program returns the path of an installed program, looking on PATH and then
// where packages put servers. If there is none, the test is skipped or fails.
func Program(t TB, name string) string {
	t.Helper()
	candidates := []string{name, "/usr/sbin/" + name}
	for _, dirs := range []string{"/usr/lib/postgresql/*/bin", "/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin"} {
		found, _ := filepath.Glob(filepath.Join(dirs, name))
		slices.Reverse(found)
		candidates = append(candidates, found...)
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	if os.Getenv("FREQCAP_TEST_REQUIRE") == "1" {
		t.Fatalf("%s is not installed, and FREQCAP_TEST_REQUIRE is set", name)
	}
	Skip(t, name+" is not installed")
	return ""
}

var skipped sync.Map

// Skip skips a test for want of something. Without -v, go test hides all that a passing package
// prints, so each reason is also told once to the terminal, if there is one.
func Skip(t TB, reason string) {
	t.Helper()
	const hint = "`make test` installs what the tests need"
	if _, told := skipped.LoadOrStore(reason, true); !told {
		if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
			_, _ = fmt.Fprintf(terminal, "%s skips some tests, as %s; %s\n", filepath.Base(os.Args[0]), reason, hint)
			_ = terminal.Close()
		}
	}
	t.Skipf("%s; %s", reason, hint)
}

// TempDir makes a directory that lasts until t's cleanup or this process's end.
// Unlike testing's own, it can be handed to another user.
func TempDir(t TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "freqcap-test-")
	check(t, err)
	dismiss, err := onOurDeath(`sleep 2; rm -rf "$1"`, dir)
	check(t, err)
	t.Cleanup(func() {
		_ = os.RemoveAll(dir)
		dismiss()
	})
	return dir
}

func check(t TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("testenv: %v", err)
	}
}

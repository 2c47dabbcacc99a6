package openapi

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/freqcap/freqcap/freqcaptest"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestAGeneratedTypeScriptClientMakesACall(t *testing.T) {
	modules, err := filepath.Abs("node_modules")
	check(t, err)
	node := testenv.Program(t, "node")
	generator := testenv.Program(t, modules+"/.bin/openapi-typescript")
	// The generator is built on TypeScript 5, so the latest compiler is installed under a name of its own.
	compiler := testenv.Program(t, modules+"/compiler/bin/tsc")
	s, dir := freqcaptest.New(t, policies), t.TempDir()
	check(t, os.Symlink(modules, filepath.Join(dir, "node_modules")))
	for _, name := range []string{"call.ts", "package.json"} {
		text, err := os.ReadFile(name)
		check(t, err)
		check(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	run := func(args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), node, args...)
		cmd.Dir, cmd.Env = dir, []string{"FREQCAP_SERVER=" + s.URL, "FREQCAP_KEY=" + s.Key}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	run(generator, s.URL+"/openapi.json", "--default-non-nullable=false", "--output", "schema.ts")
	run(compiler, "--noEmit", "--strict", "--skipLibCheck", "--target", "esnext", "--module", "nodenext", "call.ts")
	if got, want := run("call.ts"), "true ok rename\nfalse limit rename\n400\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	examplePolicies = "../../examples/policies.yaml"
	renameEvents    = "Time;Action;Subject\n2027-01-05 07:00;rename_username;007\n2027-01-04 09:00;rename_username;007\n" +
		"2027-01-04 09:00;rename_username;7\n2027-01-04 10:00;wave\x1b[2J;7\n2027-01-04 11:00;search;\n"
)

func TestReplayFromTheCommandLine(t *testing.T) {
	m, command := managed{t: t}, "replay --policies "+examplePolicies+" "
	m.expect(renameEvents, command+"-", 0, "4 allowed, 0 refused (0 subjects), 1 failed.", `wave\x1b[2J`, "search-rate")
	command += "--timezone Asia/Shanghai "
	m.expect(renameEvents, command+"-", 0, "3 allowed, 1 refused (1 subject), 1 failed.", "007 (1)")
	m.expect(renameEvents, command+"--json -", 0, `"subjects_refused": 1`)
	lines := strings.Split(m.expect(renameEvents, command+"--decisions -", 0), "\n")
	want := `{"line":2,"time":"2027-01-04T23:00:00.000Z","action":"rename_username","subject":"007","allowed":false,"reason":"limit"`
	if len(lines) != 6 || !strings.Contains(lines[3], `"error":{`) || !strings.HasPrefix(lines[4], want) {
		t.Errorf("got decisions:\n%s", strings.Join(lines, "\n"))
	}
	m.expect("time,action,user\n2027-01-04,search,u1\n", command+"-", 2, "no event could be decided", "line 2")
	m.expect("time,action\n03/04/2027,search\n", command+"-", 2, "-: line 2", "ambiguous")
	m.expect(renameEvents, command+"--timezone Mars -", 2, "not an IANA time zone")
}

func TestPolicyTestsFromTheCommandLine(t *testing.T) {
	m, failing := managed{t: t}, filepath.Join(t.TempDir(), "t.yaml")
	if err := os.WriteFile(failing, []byte("policies: []\ntests:\n- name: wrong\n  steps:\n  - {action: a, expect: {allowed: false}}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	const passing = "test ../../examples/cookbook/likes_test.yaml"
	m.expect("", passing+" -v", 0, "ok    undoing a like", "2 passed, 0 failed.")
	m.expect("", passing+" "+failing, 1, "FAIL  wrong", "t.yaml:5:", "allowed: expected false, got true", "2 passed, 1 failed.")
	m.expect("", "test "+examplePolicies, 2, "policies.yaml: line 3: expected tests")
}

func TestImportFromTheCommandLine(t *testing.T) {
	m := startManaged(t)
	m.expect(renameFile(3), "apply -", 0)
	row := fmt.Sprintf("%d,rename,u1\n", time.Now().Add(-time.Hour).Unix())
	file := "time,action,subject\n" + row + row + strings.Replace(row, "rename", "other", 1)
	m.expect(file+"yesterday,rename,u1\n", "import -", 2, "line 5")
	m.expect(file, "import -", 0, "3 events: 2 new charges, 0 imported before, 1 event skipped.")
	m.expect(file, "import -", 0, "0 new charges, 2 imported before")
	m.rest("POST /v1/import", file, 200, `"known":2`)
	m.rest("POST /v1/import?timezone=Local", file, 400, "not an IANA time zone")
	m.rest("POST /v1/import", "time,action,subject\n"+strings.Repeat(row, 100_001), 413, "at most 100000")
	m.expect("", "consume rename u1", 0)
	m.expect("", "consume rename u1", 1)
}

// Command mutants shows that the simulation needs each rule of the durable protocol. It takes one rule at a time out of
// a copy of the source, runs the simulation on that, and fails unless the simulation does.
//
// Run it from the repository's root. An argument chooses the rules whose names hold that text.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// mostRuns bounds the search for one mutant.
const mostRuns = "200000"

func main() {
	survivors := 0
	for _, m := range mutants {
		if len(os.Args) > 1 && !strings.Contains(m.rule, os.Args[1]) {
			continue
		}
		finding, err := m.test()
		if err != nil {
			survivors++
			finding = "NOT FOUND: " + err.Error()
		}
		fmt.Printf("%-72s %s\n", m.rule, finding)
	}
	if survivors > 0 {
		os.Exit(1)
	}
}

// mutate returns the mutant's file without its rule.
func (m mutant) mutate(root string) (string, error) {
	source, err := os.ReadFile(filepath.Join(root, m.file))
	if err != nil {
		return "", err
	}
	if count := strings.Count(string(source), m.old); count != 1 {
		return "", fmt.Errorf("%s holds %q %d times, and should hold it once", m.file, m.old, count)
	}
	return strings.Replace(string(source), m.old, m.replacement, 1), nil
}

// writeOverlay returns the file that has the go command build the mutant.
func (m mutant) writeOverlay(folder string) (string, error) {
	mutated, err := m.mutate(".")
	if err != nil {
		return "", err
	}
	copyPath, overlayPath := filepath.Join(folder, filepath.Base(m.file)), filepath.Join(folder, "overlay.json")
	overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{m.file: copyPath}})
	return overlayPath, errors.Join(
		err, os.WriteFile(copyPath, []byte(mutated), 0o600), os.WriteFile(overlayPath, overlay, 0o600))
}

var (
	violation  = regexp.MustCompile(`(?:violation with -sim\.|panic: )(seed \d+)`)
	failedTest = regexp.MustCompile(`--- FAIL: (\w+)`)
)

// test returns how the mutant was found, or an error if it was not.
func (m mutant) test() (finding string, err error) {
	folder, err := os.MkdirTemp("", "freqcap-mutant-")
	if err != nil {
		return "", err
	}
	defer func() { err = cmp.Or(err, os.RemoveAll(folder)) }()
	overlay, err := m.writeOverlay(folder)
	if err != nil {
		return "", err
	}
	args, sign := []string{"./internal/durable", "-run", "InSimulation", "-sim.runs", mostRuns}, violation
	if m.testPackage != "" {
		args, sign = []string{m.testPackage}, failedTest
	}
	args = append([]string{"test", "-vet=off", "-timeout=0", "-overlay", overlay}, args...)
	output, _ := exec.Command("go", args...).CombinedOutput()
	found := sign.FindSubmatch(output)
	if found == nil {
		return "", fmt.Errorf("%.500s", output)
	}
	return "found by " + string(found[1]), nil
}

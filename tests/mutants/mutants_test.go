package main

import "testing"

func TestEachRuleIsStillWhereItsMutantLooksForIt(t *testing.T) {
	for _, m := range mutants {
		if _, err := m.mutate("../.."); err != nil {
			t.Errorf("%s: %v", m.rule, err)
		}
	}
}

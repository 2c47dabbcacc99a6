package faults_test

import (
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/freqcap/freqcap/client"
)

// step is a call of a history in which no two calls overlap, and the limit is 2.
type step struct {
	op     client.Op
	id     int
	ending ending
	used   int64
}

var brokenPromises = map[string][]step{
	"a cap exceeded":       {{consume, 0, done, 1}, {consume, 0, done, 2}, {consume, 0, done, 3}},
	"a charge lost":        {{consume, 0, done, 1}, {peek, 0, done, 0}},
	"an id charged twice":  {{consume, 1, inDoubt, 0}, {consume, 1, done, 1}, {peek, 0, done, 2}},
	"a call charged twice": {{consume, 0, inDoubt, 0}, {peek, 0, done, 2}},
	"a refusal charged":    {{consume, 0, refused, 0}, {peek, 0, done, 1}},
	"a repeat refused":     {{consume, 1, done, 1}, {consume, 1, refused, 0}},
	"an id forgotten":      {{consume, 1, done, 1}, {refund, 1, unknownID, 0}},
	"a refund lost":        {{consume, 1, done, 1}, {refund, 1, done, 0}, {peek, 0, done, 1}},

	"a cap exceeded, degraded":          {{consume, 0, done, 1}, {consume, 0, done, 2}, {consume, 1, doneDegraded, 1}},
	"a degraded charge lost":            {{consume, 0, doneDegraded, 1}, {peek, 0, done, 0}},
	"a degraded charge stored twice":    {{consume, 0, doneDegraded, 1}, {peek, 0, done, 2}},
	"a degraded charge's id forgotten":  {{consume, 1, doneDegraded, 1}, {refund, 1, unknownID, 0}},
	"a degraded refusal charged":        {{consume, 0, refusedDegraded, 0}, {peek, 0, done, 1}},
	"a repeat refused, degraded":        {{consume, 1, done, 1}, {consume, 1, refusedDegraded, 0}},
	"a degraded peek that is too low":   {{consume, 0, done, 1}, {peek, 0, doneDegraded, 0}},
	"a degraded charge that is too low": {{consume, 0, done, 1}, {consume, 0, doneDegraded, 1}},
}

var keptPromises = map[string][]step{
	"a refund after a reset": {
		{consume, 1, done, 1}, {reset, 0, done, 0}, {consume, 0, done, 1}, {refund, 1, done, 0}, {peek, 0, done, 1},
	},
	"an extra refusal":        {{consume, 0, refused, 0}, {consume, 0, done, 1}},
	"a doubt that never came": {{consume, 0, inDoubt, 0}, {peek, 0, done, 0}},
	"a doubt that came late":  {{consume, 0, inDoubt, 0}, {peek, 0, done, 0}, {peek, 0, done, 1}},

	"degraded usage that is too high": {{consume, 0, doneDegraded, 2}, {peek, 0, doneDegraded, 2}, {peek, 0, done, 1}},
	"a degraded repeat at the cap":    {{consume, 1, done, 1}, {consume, 0, done, 2}, {consume, 1, doneDegraded, 1}},
}

func violationsIn(steps []step, idMayBeLost bool) []string {
	var history []porcupine.Operation
	for i, s := range steps {
		r := result{ending: s.ending, used: [2]int64{s.used, s.used}, limit: 2, idMayBeLost: idMayBeLost}
		history = append(history, operations(call{op: s.op, id: s.id}, r, int64(2*i), int64(2*i+1))...)
	}
	return violations(history)
}

func TestTheCheckerTellsBrokenPromisesFromKeptOnes(t *testing.T) {
	for name, steps := range brokenPromises {
		if violationsIn(steps, false) == nil {
			t.Errorf("%s: the checker found nothing", name)
		}
	}
	for name, steps := range keptPromises {
		found := violationsIn(steps, false)
		if found != nil {
			t.Errorf("%s: the checker found %v", name, found)
		}
	}
}

func TestAnIDThatRedisLostExcusesOnlyADegradedRefusalOfItsRepeat(t *testing.T) {
	for name, steps := range brokenPromises {
		excused := violationsIn(steps, true) == nil
		if excused != (name == "a repeat refused, degraded") {
			t.Errorf("%s: excused = %t", name, excused)
		}
	}
}

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

const earlierSuffix = ", earlier"

// withEarlier puts after each freqcap its twin from the earlier build, if one was given.
func withEarlier(contenders []contender) (all []contender) {
	for _, c := range contenders {
		all = append(all, c)
		if c.startEarlier != nil {
			c.name, c.start = c.name+earlierSuffix, c.startEarlier
			all = append(all, c)
		}
	}
	return all
}

// printAgainstEarlier prints each freqcap's rate as a share of its twin's. It compares turns that followed each other,
// between which the machine's speed has drifted least.
func printAgainstEarlier(w io.Writer, rows []row) {
	for i, twin := range rows {
		if !strings.HasSuffix(twin.name, earlierSuffix) || twin.err != nil || rows[i-1].err != nil {
			continue
		}
		var ratios []float64
		for round, t := range rows[i-1].turns {
			ratios = append(ratios, t.rate()/twin.turns[round].rate())
		}
		slices.Sort(ratios)
		_, _ = fmt.Fprintf(w, "%s: %.2f of the earlier build's rate (rounds from %.2f to %.2f)\n",
			rows[i-1].name, ratios[len(ratios)/2], ratios[0], ratios[len(ratios)-1])
	}
}

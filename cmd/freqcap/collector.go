package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A collection costs as much as the heap is large, and by default one runs whenever the heap has
// doubled: many times a second on a small one. So the garbage that may pile up is a multiple of
// the live heap, within bounds. A heap beyond them doubles as usual.
const (
	garbageFactor = 6
	leastGarbage  = 56 << 20
	mostGarbage   = 192 << 20
	// smallestHeap is what the runtime takes a smaller heap for.
	smallestHeap = 4 << 20
)

// paceCollector sets the collector's pace now and after every collection, unless GOGC does.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(sample[0].Value.Uint64(), smallestHeap)
	garbage := max(min(garbageFactor*live, mostGarbage), leastGarbage, live)
	debug.SetGCPercent(int(100 * garbage / live)) //nolint:gosec // it is at most 1,400
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}

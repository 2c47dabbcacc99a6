package record

import "hash/maphash"

// seed differs from one process to the next, so that callers cannot choose values that collide.
var seed = maphash.MakeSeed()

// hashText returns a hash that holds within this process only, and so must not be stored.
func hashText(text string) uint64 { return maphash.String(seed, text) }

// mix combines two hashes, in order.
func mix(a, b uint64) uint64 {
	h := (a*0x9E3779B97F4A7C15 + b) * 0xBF58476D1CE4E5B9
	return h ^ h>>31
}

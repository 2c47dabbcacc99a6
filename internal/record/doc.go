// Package record writes down what was decided, behind the answer, for reports, explanations and trials of
// new policies.
//
// The request path makes a [Record] of each answer, and shows it to the [Recorder] and the [Sampler]. They
// count and copy in memory, and their Run and Flush methods write to the database. Both go by the records' own
// time and not by the clock, so traffic may be fed in at any speed.
//
// The request path takes no lock that all requests share:
//
//   - Totals, kept decisions and links go into a buffer that one processor usually has to itself.
//   - Tallies are split into shards by key, each with its own lock.
//   - What must hold for the replica as a whole, such as an allowance or a bound on memory, is atomic. Once it
//     is used up it is only read, so a flood does not make processors compete for it.
package record

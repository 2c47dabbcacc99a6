package counter

import (
	"math"
	"strconv"
)

// State is all that is stored of one counter or receipt. An empty Value is an empty counter.
type State struct {
	Value string
	Ends  int64
	// Era names the last reset, and is 0 if there was none.
	Era int64
}

// Scratch runs calls on states that are stored elsewhere: set them, run, and get them back.
// It is not safe for concurrent use.
type Scratch struct{ in *interpreter }

// NewScratch returns an empty Scratch.
func NewScratch() *Scratch { return &Scratch{newInterpreter(math.MaxInt, 0)} }

// Reset forgets every state.
func (s *Scratch) Reset() { clear(s.in.entries) }

// Set gives a state to the counter or receipt with this Name.
func (s *Scratch) Set(name string, state State) {
	delete(s.in.entries, name)
	if state.Value != "" {
		s.in.entries[name] = newEntry(state.Value, state.Ends)
	}
	if state.Era != 0 {
		s.in.entries[name+markerSuffix] = newEntry(strconv.FormatInt(state.Era, 10), state.Ends)
	}
}

// Get returns the state of the counter or receipt with this Name.
func (s *Scratch) Get(name string) (state State) {
	if e := s.in.entries[name]; e != nil {
		state.Value, state.Ends = string(e.value), e.expires
	}
	if e := s.in.entries[name+markerSuffix]; e != nil {
		state.Era, _ = strconv.ParseInt(string(e.value), 10, 64) // Set or the script wrote digits
	}
	return state
}

// Run carries out the calls in order and fills in their results.
func (s *Scratch) Run(calls []*Call) {
	for len(calls) > 0 {
		calls = s.in.runBatch(calls)
	}
}

package counter

import "time"

// runOnCluster runs a call within one slot as it is, atomically. Any other is split by slot: its
// first part runs, then the rest, and if any refuses the others are undone. That can refuse too much
// for a moment, and never admits too much.
func (r *Redis) runOnCluster(deadline time.Time, calls []*Call) {
	var (
		round  []*Call
		splits []*split
	)
	for _, c := range calls {
		c.Err, c.Conflict, c.Found = nil, false, ""
		if len(c.Items) == 0 && c.Guard == nil {
			continue
		}
		if s := splitBySlot(c); s != nil {
			splits, c = append(splits, s), s.parts[0]
		}
		round = append(round, c)
	}
	r.dispatch(deadline, round)
	for _, step := range [...]func(*split) []*Call{(*split).rest, (*split).receipt, (*split).undo} {
		round = round[:0]
		for _, s := range splits {
			round = append(round, step(s)...)
		}
		r.dispatch(deadline, round)
	}
	for _, s := range splits {
		s.finish()
	}
}

// split is a call whose keys lie in several slots.
type split struct {
	whole *Call
	// parts[0] has the guard, if there is one. places[p][i] is where item i of part p stands in the whole.
	parts  []*Call
	places [][]int
	// seal writes the receipt of a charge, once every part has agreed.
	seal   *Call
	undone map[int]*Call
}

// splitBySlot returns nil if the call lies in one slot.
func splitBySlot(c *Call) *split {
	if len(c.Items)+int(flag(c.Guard != nil)) == 1 {
		return nil
	}
	key := c.firstKey(nil)
	s := &split{whole: c, places: [][]int{nil}}
	parts := map[uint16]int{slotOf(key): 0}
	for i := range c.Items {
		key = c.Items[i].appendKey(key[:0])
		slot := slotOf(key)
		if _, known := parts[slot]; !known {
			parts[slot], s.places = len(s.places), append(s.places, nil)
		}
		s.places[parts[slot]] = append(s.places[parts[slot]], i)
	}
	if len(s.places) == 1 {
		return nil
	}
	for _, places := range s.places {
		part := &Call{Now: c.Now, MaxWait: c.MaxWait, Dry: c.Dry}
		for _, place := range places {
			part.Items = append(part.Items, c.Items[place])
		}
		s.parts = append(s.parts, part)
	}
	switch s.parts[0].Guard = c.Guard; {
	case s.amends():
		// The receipt changes first, so that the change happens once, with the outcomes that the items expect.
		s.parts[0].Guard = &Guard{Key: c.Guard.Key, Expect: c.Guard.Expect, Value: c.Receipt(), Expires: c.Guard.Expires}
	case s.charges() && c.Guard != nil:
		s.parts[0].Guard = &Guard{Key: c.Guard.Key, Expect: c.Guard.Expect} // only checked, for now
	}
	return s
}

// amends reports whether the call replaces a receipt that it has read, as a settle or refund does.
func (s *split) amends() bool {
	g := s.whole.Guard
	return g != nil && g.Expires > 0 && g.Expect != ExpectAny && !s.charges()
}

// charges reports whether the call makes new charges, as opposed to changing old ones.
func (s *split) charges() bool {
	for i := range s.whole.Items {
		if s.whole.Items[i].Verb > Force {
			return false
		}
	}
	return s.whole.Guard == nil || s.whole.Guard.Expect == ExpectFree
}

// rest returns the parts after the first. If that refused, they only report.
func (s *split) rest() []*Call {
	first := s.parts[0]
	if first.Err != nil || first.Conflict {
		s.parts = s.parts[:1]
	}
	for _, part := range s.parts[1:] {
		if !first.Allowed() {
			part.Dry = true
			continue
		}
		for i := range part.Items {
			if it := &part.Items[i]; it.Partial {
				it.Amount = first.Granted(it.Amount)
			}
		}
	}
	return s.parts[1:]
}

// receipt gathers the parts into the whole, and returns the call that writes its receipt.
func (s *split) receipt() []*Call {
	c := s.whole
	c.Conflict, c.Found = s.parts[0].Conflict, s.parts[0].Found
	for p, part := range s.parts {
		if part.Err != nil {
			c.Err = part.Err
		}
		for i, place := range s.places[p] {
			c.Items[place].Outcome = part.Items[i].Outcome
		}
	}
	c.Agree()
	if c.Allowed() && s.amends() { // if this is lost or overtaken, the change still stands
		return []*Call{{Now: c.Now, Guard: &Guard{Key: c.Guard.Key, Expect: s.parts[0].Receipt(), Value: c.Receipt(), Expires: c.Guard.Expires}}}
	}
	if !c.Allowed() || c.Guard == nil || c.Dry || !s.charges() {
		return nil
	}
	s.seal = &Call{Now: c.Now, Guard: &Guard{Key: c.Guard.Key, Value: c.Receipt(), Expires: c.Guard.Expires}}
	return []*Call{s.seal}
}

// undo returns the calls that take back whatever the parts charged beyond what the whole did.
func (s *split) undo() (calls []*Call) {
	c := s.whole
	if s.seal != nil {
		c.Err, c.Conflict, c.Found = s.seal.Err, s.seal.Conflict, s.seal.Found
	}
	if !s.charges() {
		return nil
	}
	c.Agree()
	s.undone = map[int]*Call{}
	for p, part := range s.parts {
		for i, place := range s.places[p] {
			if excess := part.Items[i].Outcome.Charged - c.Items[place].Outcome.Charged; excess > 0 && !part.Dry && part.Allowed() {
				s.undone[place] = &Call{Now: c.Now, Items: []Item{part.Items[i].Undo(excess)}}
				calls = append(calls, s.undone[place])
			}
		}
	}
	return calls
}

// finish reports the counters as the undoing left them.
func (s *split) finish() {
	for place, undo := range s.undone {
		if after := undo.Items[0].Outcome; undo.Err == nil {
			outcome := &s.whole.Items[place].Outcome
			outcome.Used, outcome.Ends = after.Used, after.Ends
		}
	}
}

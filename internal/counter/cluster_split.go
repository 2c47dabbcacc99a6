package counter

import "errors"

// RunBySlot runs calls through dispatch, which takes only calls that lie in one slot. Any other is split by slot: its
// first part runs, then the rest, and if any refuses the others are undone. That can refuse too much for a moment,
// and never admits too much.
func RunBySlot(calls []*Call, dispatch func([]*Call)) {
	var (
		round  []*Call
		splits []*split
	)
	for _, c := range calls {
		if !c.reset() {
			continue
		}
		s := splitBySlot(c)
		if s == nil {
			round = append(round, c)
			continue
		}
		splits = append(splits, s)
		round = append(round, s.parts[0])
	}
	dispatch(round)
	for _, stage := range [...]func(*split) []*Call{(*split).rest, (*split).receipt, (*split).undo} {
		round = round[:0]
		for _, s := range splits {
			round = append(round, stage(s)...)
		}
		dispatch(round)
	}
	for _, s := range splits {
		s.finish()
	}
}

// split is a call whose keys lie in several slots.
type split struct {
	whole *Call
	// parts[0] has the guard or the listing's home. places[p][i] is where item i of part p stands in the whole.
	parts  []*Call
	places [][]int
	// seal writes the receipt of a charge, once every part has agreed.
	seal *Call
	// undone holds the call that takes an item's charge back, by the item's place in the whole.
	undone map[int]*Call
}

// splitBySlot returns nil if the call lies in one slot.
func splitBySlot(c *Call) *split {
	if len(c.Items)+int(flag(c.Guard != nil)) <= 1 {
		return nil
	}
	s := &split{whole: c, places: placesBySlot(c)}
	if len(s.places) == 1 {
		return nil
	}
	for _, places := range s.places {
		part := &Call{Now: c.Now, MaxWait: c.MaxWait, Dry: c.Dry, Listing: c.Listing}
		for _, place := range places {
			part.Items = append(part.Items, c.Items[place])
		}
		s.parts = append(s.parts, part)
	}
	s.parts[0].Guard = s.firstGuard()
	return s
}

// placesBySlot groups the places of a call's items by their slots, starting with the slot that must run first.
func placesBySlot(c *Call) [][]int {
	first := c.slot()
	if c.Listing != nil {
		first = c.Listing.Home.Slot
	}
	places := [][]int{nil}
	parts := map[uint16]int{first: 0}
	for i := range c.Items {
		slot := c.Items[i].slot()
		if _, known := parts[slot]; !known {
			parts[slot] = len(places)
			places = append(places, nil)
		}
		places[parts[slot]] = append(places[parts[slot]], i)
	}
	return places
}

func (s *split) firstGuard() *Guard {
	g := s.whole.Guard
	switch {
	case s.amends():
		// The receipt changes first, so that the change happens once, with the outcomes that the items expect.
		return &Guard{Key: g.Key, Expect: g.Expect, Value: s.whole.Receipt(), Expires: g.Expires}
	case s.charges() && g != nil:
		// The receipt is only checked, for now.
		return &Guard{Key: g.Key, Expect: g.Expect}
	}
	return g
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
	s.gather()
	c, g := s.whole, s.whole.Guard
	if !c.Allowed() || g == nil {
		return nil
	}
	if s.amends() { // if this is lost or overtaken, the change still stands
		guard := &Guard{Key: g.Key, Expect: s.parts[0].Receipt(), Value: c.Receipt(), Expires: g.Expires}
		return []*Call{{Now: c.Now, Guard: guard}}
	}
	if c.Dry || !s.charges() {
		return nil
	}
	guard := &Guard{Key: g.Key, Value: c.Receipt(), Expires: g.Expires, seals: true}
	s.seal = &Call{Now: c.Now, Guard: guard, Listing: c.Listing}
	return []*Call{s.seal}
}

func (s *split) gather() {
	c := s.whole
	c.Conflict, c.Found = s.parts[0].Conflict, s.parts[0].Found
	for p, part := range s.parts {
		if part.Err != nil {
			c.Err = part.Err
		}
		c.Owed = c.Owed || part.Owed
		for i, place := range s.places[p] {
			c.Items[place].Outcome = part.Items[i].Outcome
		}
	}
	c.Agree()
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
		if part.Dry || !part.Allowed() {
			continue
		}
		if part.Guard != nil && s.unlists() {
			calls = append(calls, Undo(c.Now, c.Listing.Home, nil))
		}
		for i, place := range s.places[p] {
			if undo := s.undoItem(&part.Items[i], c.Items[place].Outcome.Charged); undo != nil {
				s.undone[place] = undo
				calls = append(calls, undo)
			}
		}
	}
	return calls
}

// unlists reports whether the parts listed charges of a call that certainly does not stand. After an outage they stay
// listed, as the receipt may have been written, and the ledger may yet take the call.
func (s *split) unlists() bool {
	c := s.whole
	return c.Listing != nil && !c.Allowed() && (c.Err == nil || errors.Is(c.Err, ErrVoided))
}

// undoItem returns the call that leaves only so much of what an item charged, or nil if none is needed.
func (s *split) undoItem(it *Item, stands int64) *Call {
	c := s.whole
	listed := c.Listing != nil && it.Policy.Durable
	switch {
	case listed && s.unlists():
		return Undo(c.Now, Ref{Row: it.Row(), CallID: c.Listing.Home.CallID}, it)
	case listed && c.Err != nil, it.Outcome.Charged <= stands:
		return nil
	}
	return &Call{Now: c.Now, Items: []Item{it.Refund(it.Outcome.Charged - stands)}}
}

// finish reports the counters as the undoing left them.
func (s *split) finish() {
	for place, undo := range s.undone {
		outcome := &s.whole.Items[place].Outcome
		switch {
		case undo.step == nil && undo.Err == nil:
			outcome.Used, outcome.Ends = undo.Items[0].Outcome.Used, undo.Items[0].Outcome.Ends
		case undo.step != nil && undo.Result() == Undone:
			outcome.Used, outcome.Ends = undo.Left()
		}
	}
}

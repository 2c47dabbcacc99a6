package durable

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/receipt"
)

// A policy that changes how it counts keeps its rows, and takes a new shape with new keys in Redis, which start empty.
// The new shape goes through three stages, each of which leaves a note in Redis.
type stage int

const (
	// begun: no call under an earlier shape can become owed any more. The ledger has stopped taking them already.
	begun stage = iota + 1
	// drained: none is pending either, so the ledger can judge calls under the new shape.
	drained
	// filled: the new keys hold all that the ledger has, so Redis can decide them alone.
	filled
)

func isReshaped(stamp policy.Stamp) bool { return stamp.Shape != stamp.Series }

// The notes of a series sort by shape, and then by stage.
func notesOfSeries(series int64) string { return fmt.Sprintf("shape %d ", series) }

func noteOf(stamp policy.Stamp, reached stage) string {
	return fmt.Sprintf("%s%020d %d", notesOfSeries(stamp.Series), stamp.Shape, reached)
}

// shapeNotes holds the steps that read the notes of some series.
type shapeNotes map[int64]*counter.Page[string]

// ask returns the steps that read the notes of a receipt's durable policies, where they have not been asked for yet.
func (n shapeNotes) ask(r *receipt.Receipt) (steps []*counter.Call) {
	for _, c := range r.Charges {
		if c.Durable && n[c.Stamp.Series] == nil {
			n[c.Stamp.Series] = counter.ReadNotes(notesOfSeries(c.Stamp.Series))
			steps = append(steps, n[c.Stamp.Series].Call)
		}
	}
	return steps
}

// areFilled reports whether each of a receipt's durable charges is in the latest shape of its policy, and that is
// filled.
func (n shapeNotes) areFilled(r *receipt.Receipt) bool {
	for _, c := range r.Charges {
		if !c.Durable {
			continue
		}
		notes := n[c.Stamp.Series].Values()
		neverReshaped := len(notes) == 0 && !isReshaped(c.Stamp)
		if !neverReshaped && (len(notes) == 0 || notes[len(notes)-1] != noteOf(c.Stamp, filled)) {
			return false
		}
	}
	return true
}

func (s *Stores) needsDraining(p *policy.Policy) bool {
	if p == nil || !p.Durable || !isReshaped(p.Stamp) || s.config.Embedded {
		return false
	}
	_, isDrained := s.drained.Load(p.Shape)
	return !isDrained
}

func (s *Stores) hasUndrainedShape(call *counter.Call) bool {
	for i := range call.Items {
		if s.needsDraining(call.Items[i].Policy) {
			return true
		}
	}
	return false
}

// drainEarlierShapes drains the policies of some rows, where this replica does not know that to have been done.
func (s *Stores) drainEarlierShapes(ctx context.Context, rows []counter.Row) error {
	for _, row := range rows {
		p := s.config.Catalog.Policies().OfSeries(row.Series)
		if !s.needsDraining(p) {
			continue
		}
		// No counter has this row, so it stands for the whole policy.
		whole := []counter.Row{{Series: -p.Series}}
		if err := s.claim(ctx, whole); err != nil {
			return err
		}
		err := s.drain(ctx, p)
		s.claims.release(whole)
		if err != nil {
			return err
		}
	}
	return nil
}

// drain takes a policy's shape to the stage drained.
func (s *Stores) drain(ctx context.Context, p *policy.Policy) error {
	notes := counter.ReadNotes(notesOfSeries(p.Series))
	steps := []*counter.Call{notes.Call, counter.ReplaceNote("", noteOf(p.Stamp, begun))}
	s.redis.Run(ctx, steps)
	if err := firstError(steps); err != nil {
		return err
	}
	if !slices.Contains(notes.Values(), noteOf(p.Stamp, drained)) {
		if err := s.resolveUpTo(ctx, p.Series, p.Shape-1); err != nil {
			return err
		}
		if err := s.addNote(ctx, noteOf(p.Stamp, drained)); err != nil {
			return err
		}
	}
	s.drained.Store(p.Shape, true)
	return nil
}

// resolveUpTo resolves the pending charges of a series that were made under this shape or an earlier one.
func (s *Stores) resolveUpTo(ctx context.Context, series, shape int64) error {
	lists, err := s.redis.Lists(ctx)
	if err != nil {
		return err
	}
	err = s.resolveWhere(ctx, lists, func(p counter.Pending) bool { return p.Series == series && p.Shape <= shape })
	if errors.Is(err, ledger.ErrRecounting) {
		return nil // a recount only delays the sync that follows
	}
	return err
}

func (s *Stores) addNote(ctx context.Context, note string) error { return s.replaceNote(ctx, "", note) }

func (s *Stores) replaceNote(ctx context.Context, old, next string) error {
	step := counter.ReplaceNote(old, next)
	s.redis.Run(ctx, []*counter.Call{step})
	return step.Err
}

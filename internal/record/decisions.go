package record

import (
	"strings"
	"sync/atomic"

	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

const (
	// maxWaitingBytes bounds the decisions that wait in the buffers. Each buffer may pass it by one decision.
	maxWaitingBytes = 32 << 20
	// A decision costs one more row of its allowance for every rowBytes of its size.
	rowBytes = 1024
)

// class says which allowance pays for a decision. Each has its own, so that a flood of one does not crowd out
// the others. A decision that is of several classes takes the last of them in this list.
type class int

const (
	// notRefused is a decision that no policy refused, even in shadow.
	notRefused class = iota
	// furtherRefusal is a refusal of a key that already has a tally.
	furtherRefusal
	// firstRefusal is a refusal of a key that has none.
	firstRefusal
	classCount
)

// decisions chooses the decisions that are kept one by one. It is safe for concurrent use.
type decisions struct {
	allowances [classCount]allowance
	// serial is the number of the last decision that was kept. It orders those of one millisecond, whichever
	// buffers they went into.
	serial atomic.Int64
	// waitingBytes is the sum of all buffers' decisionBytes.
	waitingBytes atomic.Int64
}

// add keeps a decision if there is room for it, and reports whether there was.
func (ds *decisions) add(r *Record, c class, into *detail) bool {
	if ds.waitingBytes.Load() > maxWaitingBytes {
		return false
	}
	if !ds.allowances[c].take(r.at, detailPace) {
		return false
	}
	row := decisionRow(r)
	row.Serial = ds.serial.Add(1)
	size := sizeOf(&row)
	ds.allowances[c].spend(size / rowBytes)
	ds.waitingBytes.Add(size)
	into.decisions = append(into.decisions, row)
	into.decisionBytes += size
	return true
}

// decisionRow returns a record as it is stored. The request's texts are cloned, as each may be part of a larger
// one that the row would otherwise keep alive.
func decisionRow(r *Record) store.Decision {
	var row store.Decision
	row.At = r.at
	row.Request = wire.Request{
		Op:        r.op,
		Action:    strings.Clone(r.action),
		Subject:   strings.Clone(r.subject),
		ID:        strings.Clone(r.id),
		Cost:      r.costOrNil(),
		MaxWaitMS: r.maxWaitMS,
		Partial:   r.partial,
	}
	row.RawAttrs = request.FormatAttrs(r.attrs)
	row.Allowed = r.allowed
	row.Verdict = store.Verdict{Retry: r.retryAfterMS, Degraded: r.degraded, Resets: r.resets, Marks: markRows(r)}
	if r.reason != wire.ReasonOK {
		row.Reason = r.reason
	}
	return row
}

func markRows(r *Record) []store.Mark {
	marks := r.marks.all()
	rows := make([]store.Mark, len(marks))
	for i := range marks {
		m := &marks[i]
		rows[i] = store.Mark{
			Policy:  m.policy,
			Version: m.version,
			Key:     append([]string{}, r.key(m)...),
			Used:    m.used,
			Refuses: m.refuses,
			Banned:  m.banned,
			Shadow:  m.shadow,
		}
		if m.hasLimit {
			rows[i].Limit = new(m.limit)
		}
	}
	return rows
}

// sizeOf estimates the bytes of memory that a row takes.
func sizeOf(row *store.Decision) int64 {
	const rowOverhead, partOverhead = 256, 64
	size := rowOverhead + len(row.RawAttrs) + len(row.Action) + len(row.Subject) + len(row.ID)
	for i := range row.Marks {
		for _, part := range row.Marks[i].Key {
			size += partOverhead + len(part)
		}
	}
	return int64(size)
}

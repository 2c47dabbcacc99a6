package api

import (
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/freqcap/freqcap/internal/limiter"
)

const (
	// A body of up to smallBody bytes takes no more memory than its connection does, and needs no room.
	smallBody = 4 << 10
	// Any other takes smallBody and what has come of it, out of maxLoad, until its answer is written.
	maxLoad = 16 << 20
	// When room is short, a call that has waited this long for its caller is cut off.
	stallAfter = 2 * time.Second
)

// room bounds the memory of large decision calls. Callers that stall cannot keep others out of it.
type room struct {
	mu    sync.Mutex
	load  int64
	calls map[*largeCall]bool
	swept time.Time
}

// largeCall is the body and the answer of a call that takes room.
type largeCall struct {
	http.ResponseWriter
	io.ReadCloser
	room *room

	// The room's lock guards the rest.
	weight int64
	cut    bool
	// While the call waits for its caller, since is when it began to, and interrupt sets the deadline of that wait.
	since     time.Time
	interrupt func(time.Time) error
}

// admit has the calls of a handler that refuses more than maxBytes take room as their bodies arrive.
func (m *room) admit(maxBytes int64, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength >= 0 && r.ContentLength <= smallBody || r.ContentLength > maxBytes {
			next(w, r)
			return
		}
		c := &largeCall{ResponseWriter: w, ReadCloser: http.MaxBytesReader(w, r.Body, maxBytes), room: m}
		defer c.leave()
		r = r.WithContext(r.Context()) // a copy, as net/http still reads the original
		r.Body = c
		next(c, r)
	}
}

// Read returns ErrOverloaded if there is no room for what it read, or if the call was cut off.
func (c *largeCall) Read(p []byte) (int, error) {
	if c.since.IsZero() { // the first read
		c.await(http.NewResponseController(c.ResponseWriter).SetReadDeadline)
		if !c.take(smallBody, false) {
			return 0, limiter.ErrOverloaded
		}
	}
	n, err := c.ReadCloser.Read(p)
	if !c.take(int64(n), err != nil) {
		return n, limiter.ErrOverloaded
	}
	return n, err
}

func (c *largeCall) Write(p []byte) (int, error) {
	c.await(http.NewResponseController(c.ResponseWriter).SetWriteDeadline)
	return c.ResponseWriter.Write(p)
}

func (c *largeCall) await(interrupt func(time.Time) error) {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	if c.room.calls == nil {
		c.room.calls = map[*largeCall]bool{}
	}
	c.room.calls[c], c.since, c.interrupt = true, time.Now(), interrupt
}

// take reports whether the call may hold so many more bytes. After its last, it waits for its caller no more.
func (c *largeCall) take(bytes int64, last bool) bool {
	m := c.room
	m.mu.Lock()
	defer m.mu.Unlock()
	if last {
		c.interrupt = nil
	}
	if m.load+bytes > maxLoad {
		m.sweep()
	}
	if c.cut {
		c.Header().Set("Connection", "close") // its deadline has passed
	}
	if c.cut || m.load+bytes > maxLoad {
		return false
	}
	c.weight, m.load = c.weight+bytes, m.load+bytes
	return true
}

func (c *largeCall) leave() {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	c.room.release(c)
}

func (m *room) release(c *largeCall) {
	m.load, c.weight = m.load-c.weight, 0
	delete(m.calls, c)
}

// sweep cuts off the calls that have stalled. It looks for them at most a hundred times a second.
func (m *room) sweep() {
	now := time.Now()
	if now.Sub(m.swept) < 10*time.Millisecond {
		return
	}
	m.swept = now
	for c := range m.calls {
		if c.interrupt != nil && now.Sub(c.since) >= stallAfter {
			_ = c.interrupt(now) // it fails only on a connection that is closed
			c.cut = true
			m.release(c)
		}
	}
}

package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// leanConn spares net/http two chores that together cost as much as a decision: moving the
// connection's timers five times a request, and a read that watches for the caller hanging up.
type leanConn struct {
	net.Conn
	read, write lazyDeadline
	// brief is set for a request that is answered before anyone could care that its caller has gone.
	brief atomic.Bool
}

type leanListener struct{ net.Listener }

func (l leanListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &leanConn{Conn: conn}
	c.read.arm, c.write.arm = conn.SetReadDeadline, conn.SetWriteDeadline
	return c, nil
}

type connKey struct{}

// markBrief has a server tell its connections which of their requests are single decisions.
func markBrief(web *http.Server) {
	next := web.Handler
	web.ConnContext = func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) }
	web.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c, ok := r.Context().Value(connKey{}).(*leanConn); ok {
			c.brief.Store(r.URL.Path == "/v1/consume" || r.URL.Path == "/v1/peek")
		}
		next.ServeHTTP(w, r)
	})
}

func (c *leanConn) Read(p []byte) (int, error) {
	// The watch is a read of one byte, and ends if it gets nothing. Any other reader would ask again.
	if len(p) == 1 && c.brief.Swap(false) {
		return 0, nil
	}
	for {
		if n, err := c.Conn.Read(p); n > 0 || !c.read.rangEarly(err) {
			return n, err
		}
	}
}

func (c *leanConn) Write(p []byte) (written int, err error) {
	for {
		n, err := c.Conn.Write(p[written:])
		if written += n; !c.write.rangEarly(err) {
			return written, err
		}
	}
}

func (c *leanConn) SetReadDeadline(t time.Time) error  { return c.read.set(t) }
func (c *leanConn) SetWriteDeadline(t time.Time) error { return c.write.set(t) }
func (c *leanConn) SetDeadline(t time.Time) error      { return errors.Join(c.read.set(t), c.write.set(t)) }

// lazyDeadline moves a timer only to make it earlier. One that rings early is set again.
type lazyDeadline struct {
	arm func(time.Time) error

	mu            sync.Mutex
	wanted, armed time.Time
}

func (d *lazyDeadline) set(t time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.wanted = t; t.IsZero() || !d.armed.IsZero() && !t.Before(d.armed) {
		return nil
	}
	d.armed = t
	return d.arm(t)
}

// rangEarly reports whether err is a timeout before the deadline, and then sets the timer right.
func (d *lazyDeadline) rangEarly(err error) bool {
	if err == nil || !errors.Is(err, os.ErrDeadlineExceeded) {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.wanted.IsZero() && !d.wanted.After(time.Now()) {
		return false
	}
	d.armed = d.wanted
	return d.arm(d.wanted) == nil
}

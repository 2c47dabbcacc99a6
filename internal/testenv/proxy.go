package testenv

import (
	"bytes"
	"context"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const proxyChunk = 4 << 10

// Proxy stands between clients and a server, and fails as a network does.
type Proxy struct {
	URL string // the server's, through the proxy

	throttle *rate.Limiter
	hung     atomic.Bool
	marker   atomic.Pointer[[]byte]
	dropped  atomic.Int64
	delay    atomic.Int64

	mu sync.Mutex
	// target is the host:port that new connections reach.
	target string
	// up lasts until Cut, and every connection with it.
	up  context.Context
	cut context.CancelFunc
}

// NewProxy starts a proxy for the server at a URL.
func NewProxy(t TB, serverURL string) *Proxy {
	t.Helper()
	u, err := url.Parse(serverURL)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	p := &Proxy{target: u.Host, throttle: rate.NewLimiter(rate.Inf, proxyChunk)}
	u.Host = listener.Addr().String()
	p.URL = u.String()
	p.Restore()
	t.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client)
		}
	}()
	return p
}

// Cut closes every connection, and each new one until Restore.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
}

// PointAt sends new connections to another host:port, as a changed DNS name would. Open ones stay where they are.
func (p *Proxy) PointAt(addr string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = addr
}

// Hang holds all traffic back until Restore.
func (p *Proxy) Hang() { p.hung.Store(true) }

// Throttle lets only so many bytes a second reach the server, over all connections, until Restore.
func (p *Proxy) Throttle(bytesPerSecond int) { p.throttle.SetLimit(rate.Limit(bytesPerSecond)) }

// Delay holds each request back for this long from now on, as distance would.
func (p *Proxy) Delay(d time.Duration) { p.delay.Store(int64(d)) }

// Restore undoes Cut, Hang and Throttle.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.up == nil || p.up.Err() != nil {
		p.up, p.cut = context.WithCancel(context.Background())
	}
	p.hung.Store(false)
	p.throttle.SetLimit(rate.Inf)
}

// DropReply waits for a request or reply that holds this text. The request reaches the server, and
// its connection is closed in place of the reply.
func (p *Proxy) DropReply(text string) { p.marker.Store(new([]byte(text))) }

// Dropped returns how many replies were dropped.
func (p *Proxy) Dropped() int { return int(p.dropped.Load()) }

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	p.mu.Lock()
	ctx, end := context.WithCancel(p.up)
	target := p.target
	p.mu.Unlock()
	defer end()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	var doomed atomic.Bool
	watch := func(chunk []byte) {
		if marker := p.marker.Load(); marker != nil && bytes.Contains(chunk, *marker) && p.marker.CompareAndSwap(marker, nil) {
			doomed.Store(true)
		}
	}
	continues := false // the last chunk was full, so this one is of the same request
	go p.relay(ctx, end, client, server, func(chunk []byte) bool {
		if watch(chunk); !continues {
			time.Sleep(time.Duration(p.delay.Load()))
		}
		continues = len(chunk) == proxyChunk
		return p.throttle.WaitN(ctx, len(chunk)) == nil
	})
	go p.relay(ctx, end, server, client, func(chunk []byte) bool {
		if watch(chunk); !doomed.Load() {
			return true
		}
		p.dropped.Add(1)
		return false
	})
	<-ctx.Done()
}

// relay copies for as long as pass agrees, and then ends the connection.
func (p *Proxy) relay(ctx context.Context, end func(), from, to net.Conn, pass func([]byte) bool) {
	defer end()
	chunk := make([]byte, proxyChunk)
	for {
		n, err := from.Read(chunk)
		for p.hung.Load() && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
		if err != nil || !pass(chunk[:n]) {
			return
		}
		if _, err := to.Write(chunk[:n]); err != nil {
			return
		}
	}
}

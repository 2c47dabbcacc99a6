package client_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestASilentHTTP2ConnectionIsReplaced(t *testing.T) {
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"allowed": true, "reason": "ok"}`)
	}))
	web.EnableHTTP2 = true
	web.StartTLS()
	defer web.Close()
	proxy := testenv.NewProxy(t, web.URL)
	c := connect(t, client.Config{URL: proxy.URL, Key: "k", Timeout: 500 * time.Millisecond})

	// Once the first route is lost without a word, only a new connection reaches the service.
	var lost atomic.Bool
	own, _ := c.Transport().(*http.Transport)
	trusting, _ := web.Client().Transport.(*http.Transport)
	own.TLSClientConfig, own.ForceAttemptHTTP2 = trusting.TLSClientConfig, true
	own.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if lost.Load() {
			address = web.Listener.Addr().String()
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	defer own.CloseIdleConnections()
	defer proxy.Cut()
	for range 2 {
		d, err := c.Consume(t.Context(), like)
		for patience := time.Now().Add(15 * time.Second); err != nil && time.Now().Before(patience); {
			d, err = c.Consume(t.Context(), like)
		}
		if !d.Allowed {
			t.Fatal(err)
		}
		lost.Store(true)
		proxy.Hang()
	}
}

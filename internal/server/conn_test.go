package server

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestALazyDeadlineEndsAReadOrWriteExactlyOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer far.Close()
		c := &leanConn{Conn: near}
		c.read.arm, c.write.arm = near.SetReadDeadline, near.SetWriteDeadline
		for _, use := range []func([]byte) (int, error){c.Read, c.Write} {
			for _, spans := range [][]time.Duration{{time.Second, time.Minute}, {time.Minute, time.Second}, {-time.Second, time.Hour}, {time.Hour, 0}} {
				start := time.Now()
				for _, span := range spans {
					_ = c.SetDeadline(time.Time{})
					_ = c.SetDeadline(start.Add(span))
				}
				if _, err := use(make([]byte, 8)); !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(start) != spans[1] {
					t.Errorf("deadlines after %v: got %v after %v", spans, err, time.Since(start))
				}
			}
		}
		_ = c.SetDeadline(time.Time{})
		time.AfterFunc(24*time.Hour, func() { _, _ = far.Write([]byte("late")) })
		if n, err := c.Read(make([]byte, 8)); n != 4 || err != nil {
			t.Errorf("with no deadline, got %d bytes and %v", n, err)
		}
	})
}

func TestALongCallStillLearnsThatItsCallerHasGone(t *testing.T) {
	waiting, gone := make(chan bool), make(chan bool)
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) == "wait" {
			close(waiting)
			<-r.Context().Done()
			close(gone)
		}
	}))
	web.Listener = leanListener{web.Listener}
	markBrief(web.Config)
	web.Start()
	defer web.Close()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", web.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	const head = " HTTP/1.1\r\nHost: x\r\nContent-Length: 4\r\n\r\n"
	_, _ = io.WriteString(conn, strings.Repeat("POST /v1/consume"+head+"next", 3)+"POST /v1/import"+head+"wait")
	<-waiting
	_ = conn.Close()
	select {
	case <-gone:
	case <-time.After(time.Minute):
		t.Fatal("the call's context did not end")
	}
}

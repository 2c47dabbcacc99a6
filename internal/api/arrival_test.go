package api

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freqcap/freqcap/internal/fault"
)

// pipes is a listener whose connections are in memory, and so on a test's clock.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.UnixAddr{} }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// post states a length, sends so many bytes of it, and reads nothing.
func (p pipes) post(path string, stated, sent int) net.Conn {
	near, far := net.Pipe()
	p <- far
	go fmt.Fprintf(near, "POST %s HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", path, stated, strings.Repeat(" ", sent))
	synctest.Wait()
	return near
}

func expectStatus(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	line := make([]byte, len("HTTP/1.1 200"))
	if _, err := io.ReadFull(conn, line); err != nil || !strings.HasSuffix(string(line), want) {
		t.Errorf("got %q, %v; want %s", line, err, want)
	}
}

// echo serves a handler that answers with the body, after an hour if the path is /slow.
func echo(t *testing.T) pipes {
	var m room
	listener := make(pipes)
	web := &http.Server{Handler: m.admit(maxBatchBytes, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			w.WriteHeader(fault.Problem(bodyError(err)).Status)
			return
		}
		if r.URL.Path == "/slow" {
			time.Sleep(time.Hour)
		}
		_, _ = w.Write(body)
	})}
	go func() { _ = web.Serve(listener) }()
	t.Cleanup(func() {
		_ = web.Close()
		time.Sleep(time.Second) // net/http lingers on a connection whose body it has not read.
		if m.load != 0 || len(m.calls) != 0 {
			t.Errorf("%d bytes of %d calls still count", m.load, len(m.calls))
		}
	})
	return listener
}

const quarter = maxLoad/4 - smallBody

func TestABodyTakesRoomOnlyAsItArrives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		web := echo(t)
		for range 300 {
			web.post("/", maxRequestBytes, 1)
		}
		expectStatus(t, web.post("/", maxBatchBytes, maxBatchBytes), "200")
	})
}

func TestStalledCallersGiveUpTheirRoom(t *testing.T) {
	for name, stated := range map[string]int{"sending": quarter + 1, "reading": quarter} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				web := echo(t)
				var stalled net.Conn
				for range 4 {
					stalled = web.post("/", stated, quarter)
				}
				expectStatus(t, web.post("/", smallBody, smallBody), "200")
				expectStatus(t, web.post("/", smallBody+1, smallBody+1), "503")
				time.Sleep(stallAfter)
				expectStatus(t, web.post("/", maxBatchBytes, maxBatchBytes), "200")
				if answer, _ := io.ReadAll(stalled); strings.HasPrefix(string(answer), "HTTP/1.1 503") != (name == "sending") {
					t.Errorf("the stalled caller got %.100q", answer)
				}
			})
		})
	}
}

func TestACallThatIsBeingDecidedKeepsItsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		web := echo(t)
		var slow net.Conn
		for range 4 {
			slow = web.post("/slow", quarter, quarter)
		}
		time.Sleep(time.Minute)
		expectStatus(t, web.post("/", smallBody+1, smallBody+1), "503")
		expectStatus(t, slow, "200")
	})
}

package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestDataCannotControlAScreenAndReachesAFileUnchanged(t *testing.T) {
	device, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	const data = "a\x1b[2J,\u009b\t\u202e\n"
	for out, want := range map[io.Writer]string{device: `a\x1b[2J,\u009b` + "\t" + `\u202e` + "\n", io.Discard: data} {
		var printed strings.Builder
		term := newTerminal(nil, out, nil)
		term.out = &printed
		if term.write([]byte(data)); printed.String() != want {
			t.Errorf("printed %q, want %q", printed.String(), want)
		}
	}
}

func TestAnInterruptedCallDoesNotBlameTheServer(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	web := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	}))
	defer web.Close()
	var said strings.Builder
	if status := run(ctx, []string{"export", "--server", web.URL, "--key", "k"}, nil, io.Discard, &said); status != exitError || !strings.Contains(said.String(), "interrupted") {
		t.Errorf("status %d: %s", status, said.String())
	}
}

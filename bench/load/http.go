package load

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http/httputil"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Wire says how a limiter is asked over HTTP, and how its answers read.
type Wire struct {
	Header string // further header lines, each ending in CRLF

	// Item is the JSON that asks for one decision. Each run of # is replaced by
	// the last digits of the subject, and each run of @ by a number used once.
	Item string

	Single, Batch Envelope

	Verdict string // what precedes each decision in an answer
	Yes     string // what follows Verdict when the decision is to allow
	Taint   string // if set, text that makes an answer ErrTainted
	Shed    string // if set, text that makes an answer with too few decisions ErrShed
}

// Envelope is the path of a call, and the text around its comma-separated items.
type Envelope struct{ Path, Open, Close string }

// HTTP returns a dialer of keep-alive connections to addr. The load shares its
// processors with the service, so a call only patches digits into a ready-made
// request, and scans the answer without decoding it.
func HTTP(addr string, wire Wire) Dialer {
	serial := new(atomic.Int64)
	return func() (Caller, error) {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			return nil, err
		}
		return &httpCaller{
			Conn: conn, in: bufio.NewReaderSize(conn, 64<<10), wire: wire, serial: serial,
			verdict: []byte(wire.Verdict), yes: []byte(wire.Yes), taint: []byte(wire.Taint),
		}, nil
	}
}

type httpCaller struct {
	net.Conn
	in                  *bufio.Reader
	wire                Wire
	verdict, yes, taint []byte
	serial              *atomic.Int64

	items    int // how many the request holds
	request  []byte
	blanks   []blank
	answer   bytes.Buffer
	deadline time.Time
}

// blank is a place in the request for a number.
type blank struct {
	digits []byte
	item   int
	unique bool
}

var blankPattern = regexp.MustCompile(`#+|@+`)

func (c *httpCaller) Call(subjects []int, allowed []bool) error {
	if c.items != len(subjects) {
		c.prepare(len(subjects))
	}
	for _, b := range c.blanks {
		n := subjects[b.item]
		if b.unique {
			n = int(c.serial.Add(1))
		}
		for i := len(b.digits) - 1; i >= 0; i-- {
			b.digits[i] = byte('0' + n%10)
			n /= 10
		}
	}
	// A hung service ends the load; moving the deadline seldom keeps that cheap.
	if time.Until(c.deadline) < 30*time.Second {
		c.deadline = time.Now().Add(time.Minute)
		if err := c.SetDeadline(c.deadline); err != nil {
			return err
		}
	}
	if _, err := c.Write(c.request); err != nil {
		return err
	}
	if err := c.readAnswer(); err != nil {
		return err
	}
	return c.scan(allowed)
}

func (c *httpCaller) prepare(items int) {
	envelope := c.wire.Batch
	if items == 1 {
		envelope = c.wire.Single
	}
	body := envelope.Open + strings.Join(slices.Repeat([]string{c.wire.Item}, items), ",") + envelope.Close
	c.request = fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\n%sContent-Length: %d\r\n\r\n%s",
		envelope.Path, c.RemoteAddr(), c.wire.Header, len(body), body)
	c.items, c.blanks = items, nil
	first := len(c.request) - len(body) + len(envelope.Open)
	spans := blankPattern.FindAllStringIndex(c.wire.Item, -1)
	for item := range items {
		text := c.request[first+item*(len(c.wire.Item)+1):]
		for _, span := range spans {
			c.blanks = append(c.blanks, blank{digits: text[span[0]:span[1]], item: item, unique: text[span[0]] == '@'})
		}
	}
}

// readAnswer reads one response of a Go server: its body has a length or is chunked.
func (c *httpCaller) readAnswer() error {
	length := -1
	for {
		line, err := c.in.ReadSlice('\n')
		if err != nil {
			return err
		}
		if len(line) <= len("\r\n") {
			break
		}
		if value, ok := bytes.CutPrefix(line, []byte("Content-Length:")); ok {
			if length, err = strconv.Atoi(string(bytes.TrimSpace(value))); err != nil {
				return err
			}
		}
	}
	c.answer.Reset()
	if length >= 0 {
		c.answer.Grow(length)
		body := c.answer.AvailableBuffer()[:length]
		_, err := io.ReadFull(c.in, body)
		c.answer.Write(body)
		return err
	}
	if _, err := c.answer.ReadFrom(httputil.NewChunkedReader(c.in)); err != nil {
		return err
	}
	_, err := c.in.Discard(len("\r\n"))
	return err
}

func (c *httpCaller) scan(allowed []bool) error {
	rest := c.answer.Bytes()
	if len(c.taint) > 0 && bytes.Contains(rest, c.taint) {
		return fmt.Errorf("%w by %s: %.300q", ErrTainted, c.taint, rest)
	}
	for i := range allowed {
		var found bool
		if _, rest, found = bytes.Cut(rest, c.verdict); !found {
			if c.wire.Shed != "" && bytes.Contains(c.answer.Bytes(), []byte(c.wire.Shed)) {
				return ErrShed
			}
			return fmt.Errorf("an answer holds %d decisions, not %d: %.300q", i, len(allowed), c.answer.Bytes())
		}
		allowed[i] = bytes.HasPrefix(rest, c.yes)
	}
	return nil
}

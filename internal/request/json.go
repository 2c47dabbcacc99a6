package request

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/wire"
)

// ParseJSON reads one request from a JSON object. It refuses unknown, repeated and case-variant
// fields, invalid UTF-8 and trailing data. A null stands for a field or attribute that was left out.
// The result still needs Check.
func ParseJSON(data []byte, r *wire.Request) error {
	return parse(data, func(d *decoder) { d.request(r) })
}

// ParseBatch reads {"requests": [...]}, and hands over each request, which is valid until take returns.
// One that is well-formed JSON but wrong in itself comes with its mistake, and does not fail the others.
func ParseBatch(data []byte, take func(r *wire.Request, mistake error)) error {
	return parse(data, func(d *decoder) {
		found := false
		d.object("the body", func(name []byte) {
			if string(name) != "requests" || d.PeekKind() != '[' {
				d.reject(`a batch is {"requests": [...]}, with no other field`)
				return
			}
			found = true
			d.requests(take)
		})
		if !found {
			d.note(`a batch is {"requests": [...]}`)
		}
	})
}

// ParseAttrs reads a JSON object of attributes, with whole numbers as int64. No data is no attributes.
func ParseAttrs(data []byte) (attrs map[string]any, err error) {
	if len(data) == 0 {
		return nil, nil
	}
	err = parse(data, func(d *decoder) { attrs = d.attrs(0) })
	return attrs, err
}

// decoder walks JSON and keeps the first error of each sort, so that its users need not check every step.
type decoder struct {
	jsontext.Decoder
	source  bytes.Buffer
	broken  error // the JSON cannot be read any further
	mistake error // the JSON is well-formed, but not what was asked for
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func parse(data []byte, read func(*decoder)) error {
	d, _ := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.source, d.broken, d.mistake = *bytes.NewBuffer(data), nil, nil
	d.Reset(&d.source)
	read(d)
	if d.broken == nil && len(bytes.TrimSpace(data[d.InputOffset():])) > 0 {
		d.broken = errors.New("more follows the closing brace")
	}
	switch {
	case d.broken == nil:
		return d.mistake
	case fault.KindOf(d.broken) != fault.Internal:
		return d.broken
	case errors.Is(d.broken, io.EOF):
		return fault.Invalid.Errorf(`the body is empty; send JSON such as {"action": "rename_username", "subject": "u42"}`)
	}
	return fault.Invalid.Errorf("this is not valid JSON: %.300s", bytes.TrimPrefix([]byte(d.broken.Error()), []byte("jsontext: ")))
}

func (d *decoder) requests(take func(*wire.Request, error)) {
	var r wire.Request
	outer := d.mistake
	d.token()
	for count := 0; d.before(']'); count++ {
		if count == MaxBatch {
			d.broken = fault.TooLarge.Errorf("a batch holds at most %d requests", MaxBatch)
			break
		}
		r, d.mistake = wire.Request{}, nil
		d.request(&r)
		take(&r, d.mistake)
	}
	d.mistake = outer
}

func (d *decoder) request(r *wire.Request) {
	d.object("a request", func(name []byte) {
		field := slices.Index(fields, string(name))
		switch {
		case field < 0:
			d.reject("unknown field %.60q: a request has %s", string(name), strings.Join(fields, ", "))
		case !d.null():
			d.field(fields[field], r)
		}
	})
}

var fields = []string{"action", "subject", "cost", "attrs", "id", "max_wait_ms", "partial", "policy", "op"}

func (d *decoder) field(name string, r *wire.Request) {
	switch name {
	case "action":
		r.Action = d.text(name)
	case "subject":
		r.Subject = d.identifier(name)
	case "id":
		r.ID = d.identifier(name)
	case "op":
		r.Op = wire.Op(d.text(name))
	case "cost":
		r.Cost = new(d.whole(name))
	case "max_wait_ms":
		r.MaxWaitMS = d.whole(name)
	case "partial":
		kind := d.raw().Kind()
		if r.Partial = kind == 't'; kind != 't' && kind != 'f' {
			d.note("partial must be true or false")
		}
	case "attrs":
		r.Attrs = d.attrs(0)
	case "policy":
		r.Policy = d.names()
	}
}

// object calls member for each name of the next object. The name is valid until member reads on,
// and member must read the value.
func (d *decoder) object(what string, member func(name []byte)) {
	if d.PeekKind() != '{' {
		d.reject("%s must be a JSON object", what)
		return
	}
	for d.token(); d.before('}'); {
		if name := d.unquoted(); d.broken == nil {
			member(name)
		}
	}
}

// null reads a null, if one comes next.
func (d *decoder) null() bool { return d.PeekKind() == 'n' && d.token().Kind() == 'n' }

// before reports whether an element comes next, and otherwise reads the closing delimiter.
func (d *decoder) before(closing jsontext.Kind) bool {
	if d.broken != nil {
		return false
	}
	if kind := d.PeekKind(); kind != closing && kind != 0 {
		return true
	}
	d.token()
	return false
}

func (d *decoder) token() jsontext.Token {
	token, err := d.ReadToken()
	if d.broken == nil {
		d.broken = err
	}
	return token
}

func (d *decoder) raw() jsontext.Value {
	value, err := d.ReadValue()
	if d.broken == nil {
		d.broken = err
	}
	return value
}

// unquoted reads a string, without copying it unless it has escapes.
func (d *decoder) unquoted() []byte {
	quoted := d.raw()
	if d.broken != nil {
		return nil
	}
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // ReadValue has checked it
	return text
}

func (d *decoder) note(format string, args ...any) {
	if d.mistake == nil {
		d.mistake = fault.Invalid.Errorf(format, args...)
	}
}

// reject notes a mistake and passes over the next value.
func (d *decoder) reject(format string, args ...any) {
	d.note(format, args...)
	d.raw()
}

func (d *decoder) text(field string) string {
	if d.PeekKind() != '"' {
		d.reject("%s must be a string", field)
		return ""
	}
	return string(d.unquoted())
}

// identifier reads a string, or a whole number of any size as its digits.
func (d *decoder) identifier(field string) string {
	if d.PeekKind() == '"' {
		return d.text(field)
	}
	value := d.raw()
	if value.Kind() == '0' && !bytes.ContainsAny(value, ".eE") {
		return string(value)
	}
	if n, ok := number(value).(int64); ok {
		return strconv.FormatInt(n, 10)
	}
	d.note("%s must be a string or a whole number", field)
	return ""
}

func (d *decoder) whole(field string) int64 {
	value := d.raw()
	n, ok := number(value).(int64)
	if !ok {
		d.note("%s must be a whole number, not %.40s", field, string(value))
	}
	return n
}

func (d *decoder) names() (names []string) {
	if d.PeekKind() != '[' {
		return []string{d.text("policy")}
	}
	for d.token(); d.before(']'); {
		names = append(names, d.text("each policy"))
	}
	return names
}

func (d *decoder) attrs(depth int) map[string]any {
	attrs := map[string]any{}
	d.object("attrs", func(name []byte) {
		if key := string(name); !d.null() {
			attrs[key] = d.value(depth + 1)
		}
	})
	return attrs
}

func (d *decoder) value(depth int) any {
	if depth > MaxAttrDepth {
		d.reject("%s", errTooDeep)
		return nil
	}
	switch d.PeekKind() {
	case '"':
		return string(d.unquoted())
	case '{':
		return d.attrs(depth)
	case '[':
		list := []any{}
		for d.token(); d.before(']'); {
			list = append(list, d.value(depth+1))
		}
		return list
	case '0':
		raw := d.raw()
		n := number(raw)
		if n == nil {
			d.note("the number %.40s in attrs is too large to hold exactly; send it as a string", string(raw))
		}
		return n
	}
	if kind := d.token().Kind(); kind == 't' || kind == 'f' {
		return kind == 't'
	}
	return nil
}

// number returns an int64 for a whole number, a float64 for a fraction, and nil for anything
// else, which includes whole numbers that would lose digits.
func number(value jsontext.Value) any {
	if n, err := strconv.ParseInt(string(value), 10, 64); err == nil {
		return n
	}
	f, err := strconv.ParseFloat(string(value), 64)
	switch {
	case err != nil || math.Abs(f) >= 1<<53:
		return nil
	case f == math.Trunc(f):
		return int64(f)
	}
	return f
}

// FormatAttrs returns attributes as JSON that is the same for equal ones, or "" if there are none.
func FormatAttrs(attrs map[string]any) string {
	if len(attrs) == 0 {
		return ""
	}
	text, _ := json.Marshal(attrs, json.Deterministic(true)) // Check has passed every value
	return string(text)
}

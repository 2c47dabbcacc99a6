package client

import (
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"unicode/utf8"
)

// The service's limits.
const (
	maxRequestBytes = 64 << 10
	maxBatchBytes   = 4 << 20
	maxBatch        = 1000
)

// encode returns a request's JSON, or what makes it unfit to send.
func encode(r *Request) ([]byte, *Problem) {
	body, err := json.Marshal(r)
	switch {
	case err != nil:
		return nil, problemf(http.StatusBadRequest, "attrs cannot be written as JSON: %v", err)
	case len(body) > maxRequestBytes:
		return nil, problemf(http.StatusRequestEntityTooLarge, "the request is larger than %d bytes", maxRequestBytes)
	case slices.ContainsFunc(r.Policy, invalid) || invalid(r.Action) || invalid(r.Subject) || invalid(r.ID) ||
		len(r.Attrs) > 0 && (holdsInvalid(reflect.ValueOf(r.Attrs), 0) || !utf8.Valid(body)):
		// encoding/json has replaced the bad bytes, which would make different subjects one.
		return nil, problemf(http.StatusBadRequest, "the request holds text that is not valid UTF-8")
	}
	return body, nil
}

func invalid(text string) bool { return !utf8.ValidString(text) }

// holdsInvalid looks for invalid UTF-8, down to a depth well past what the service takes.
func holdsInvalid(v reflect.Value, depth int) bool {
	if depth++; depth > 64 {
		return false
	}
	switch v.Kind() {
	case reflect.String:
		return invalid(v.String())
	case reflect.Interface, reflect.Pointer:
		return holdsInvalid(v.Elem(), depth)
	case reflect.Map, reflect.Slice, reflect.Array:
		for key, element := range v.Seq2() {
			if holdsInvalid(key, depth) || holdsInvalid(element, depth) {
				return true
			}
		}
	case reflect.Struct:
		for field, element := range v.Fields() {
			if (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-" && holdsInvalid(element, depth) {
				return true
			}
		}
	}
	return false
}

// batchBody gathers encoded requests, up to the service's limits.
type batchBody struct {
	text  []byte
	count int
}

// add reports whether there was room for the request.
func (b *batchBody) add(request []byte) bool {
	switch {
	case b.count == maxBatch || len(b.text)+len(request)+len(",]}") > maxBatchBytes:
		return false
	case b.count == 0:
		b.text = append(b.text, `{"requests":[`...)
	default:
		b.text = append(b.text, ',')
	}
	b.text, b.count = append(b.text, request...), b.count+1
	return true
}

func (b *batchBody) bytes() []byte { return append(b.text, "]}"...) }

package wire

import (
	"cmp"
	"net/http"
)

// WriteRefusal answers an end user with the refusing policy's message, as plain text.
func (d *Decision) WriteRefusal(w http.ResponseWriter, status int) {
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, cmp.Or(d.Message, http.StatusText(http.StatusTooManyRequests)), status)
}

package api

import (
	"bytes"
	"cmp"
	"io"
	"net/http"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/replay"
	"github.com/freqcap/freqcap/internal/request"
)

// What one import call may hold.
const maxImportEvents, maxImportAttrs = 100_000, 1_000_000

// importEvents takes an event file as its body.
func (a *API) importEvents(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	zone, wrongZone := replay.Zone(q.text("timezone"))
	file, err := io.ReadAll(r.Body)
	if err := cmp.Or(q.done(), wrongZone, err); err != nil {
		return nil, err
	}
	var events []request.Event
	attrs := 0
	for event, err := range replay.Read(bytes.NewReader(file), zone) {
		if err != nil {
			return nil, err
		}
		if attrs += len(event.Attrs); len(events) == maxImportEvents || attrs > maxImportAttrs {
			return nil, fault.TooLarge.Errorf("one call imports at most %d events and %d attributes; freqcap import sends a larger file in parts",
				maxImportEvents, maxImportAttrs)
		}
		events = append(events, event.Event)
	}
	return a.admin.Import(r.Context(), caller, events)
}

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

// maxImportEvents bounds the events of one import call.
const maxImportEvents = 100_000

// importEvents takes an event file as its body.
func (a *API) importEvents(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	zone, wrongZone := replay.Zone(q.text("timezone"))
	file, err := io.ReadAll(r.Body)
	if err := cmp.Or(q.done(), wrongZone, err); err != nil {
		return nil, err
	}
	var events []request.Event
	for event, err := range replay.Read(bytes.NewReader(file), zone) {
		if err != nil {
			return nil, err
		}
		if len(events) == maxImportEvents {
			return nil, fault.TooLarge.Errorf("one call imports at most %d events; freqcap import sends a larger file in parts", maxImportEvents)
		}
		events = append(events, event.Event)
	}
	return a.admin.Import(r.Context(), caller, events)
}

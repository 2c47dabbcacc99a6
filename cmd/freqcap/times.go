package main

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/replay"
)

// instantFlag is a time on the command line. With no offset it is local.
type instantFlag struct{ at client.Time }

func (f *instantFlag) UnmarshalText(text []byte) error {
	ms, err := replay.ParseTime(string(text), time.Local)
	f.at = client.UnixMilli(ms)
	return err
}

// addTo sets a parameter to the instant, if one was given.
func (f instantFlag) addTo(query url.Values, name string) {
	if !f.at.IsZero() {
		query.Set(name, f.at.Format(time.RFC3339Nano))
	}
}

// spanFlags belongs to the commands that look at a stretch of the past.
type spanFlags struct {
	Last  string      `placeholder:"SPAN" help:"How far back to look, such as 6h or 30d; a week by default."`
	From  instantFlag `placeholder:"TIME" help:"Look from this time, such as 2027-01-04, in place of --last."`
	Until instantFlag `placeholder:"TIME" help:"Look up to this time; now by default."`
}

func (f spanFlags) query() (url.Values, error) {
	if f.Last != "" {
		if !f.From.at.IsZero() || !f.Until.at.IsZero() {
			return nil, errors.New("give --last, or --from and --until, not both")
		}
		length, err := policy.ParseDuration(f.Last)
		if err != nil {
			return nil, fmt.Errorf("--last: %w", err)
		}
		f.From.at = client.UnixMilli(time.Now().UnixMilli() - length)
	}
	query := url.Values{}
	f.From.addTo(query, "from")
	f.Until.addTo(query, "until")
	return query, nil
}

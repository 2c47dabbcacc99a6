package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/replay"
	"github.com/freqcap/freqcap/internal/words"
)

type importCmd struct {
	eventFile
	output
	remote
}

func (*importCmd) Help() string {
	return `Charges past actions to the durable policies in force, at their own time and even past the limit, so that moving to freqcap hands nobody a fresh allowance. Apply the policies first. Nothing is sent unless the whole file can be read, and running it again charges nothing twice.

Examples:

  freqcap import renames.csv
  freqcap import --timezone Asia/Shanghai --server https://freqcap.example.com renames.tsv`
}

func (c *importCmd) Run(ctx context.Context, t *terminal) error {
	var total limiter.Imported
	err := c.read(t, func(file io.ReadSeeker, zone *time.Location) error {
		events, err := replay.InTimeOrder(ctx, file, zone)
		if err != nil {
			return err
		}
		return replay.InChunks(events, func(chunk []byte) error {
			var part limiter.Imported
			err := c.call(ctx, http.MethodPost, "/v1/import", nil, chunk, &part)
			total = limiter.Imported{Events: total.Events + part.Events, Charges: total.Charges + part.Charges,
				Known: total.Known + part.Known, Skipped: total.Skipped + part.Skipped}
			return err
		})
	})
	if err != nil && total.Events > 0 {
		return fmt.Errorf("%w\nimported before this: %s; running it again charges none of them twice", err, words.Count(total.Events, "event"))
	} else if err != nil {
		return err
	}
	return c.show(t, total, func() {
		t.line("%s: %s, %d imported before, %s skipped.",
			words.Count(total.Events, "event"), words.Count(total.Charges, "new charge"), total.Known, words.Count(total.Skipped, "event"))
		if total.Skipped > 0 {
			t.line("An event is skipped if no durable policy counts it, if it is a peek, or if it repeats an id.")
		}
	})
}

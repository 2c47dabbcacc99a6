package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/replay"
	"github.com/freqcap/freqcap/internal/words"
)

type replayCmd struct {
	Policies  string `required:"" placeholder:"FILE" help:"The policy file."`
	Decisions bool   `help:"Print one decision a line, as JSON, in place of the summary."`
	eventFile
	output
}

func (*replayCmd) Help() string {
	return `Decides past events as a server with these policies would have, on the events' own clock. It needs no server and changes nothing.

Examples:

  freqcap replay --policies policies.yaml events.csv
  freqcap replay --policies policies.yaml --timezone Europe/Berlin export.tsv
  zcat events.jsonl.gz | freqcap replay --policies policies.yaml --decisions -`
}

func (c *replayCmd) Run(ctx context.Context, t *terminal) error {
	specs, err := replay.LoadPolicies(c.Policies)
	if err != nil {
		return err
	}
	var summary *replay.Summary
	err = c.read(t, func(file io.ReadSeeker, zone *time.Location) (err error) {
		var options replay.Options
		out := bufio.NewWriterSize(t.out, 64<<10)
		if c.Decisions {
			options.Decided = printDecisions(out)
		}
		summary, err = replay.RunFile(ctx, specs, file, zone, options)
		return cmp.Or(err, out.Flush())
	})
	if err == nil && !c.Decisions {
		err = c.show(t, summary, func() { printSummary(t, summary) })
	}
	if err != nil || summary.Failed == 0 {
		return err
	}
	example := summary.Failures[0]
	if summary.Failed == summary.Events-summary.NoPolicy {
		return fmt.Errorf("%s: no event could be decided by a policy; line %d: %s", c.Events, example.Line, example.Name)
	}
	if c.Decisions || c.JSON {
		t.note("%s: %s failed; line %d: %s", c.Events, words.Count(summary.Failed, "event"), example.Line, example.Name)
	}
	return nil
}

// eventFile is the argument and flag of a command that reads events.
type eventFile struct {
	Events   string `arg:"" help:"Events as CSV, TSV or JSON Lines, in any order, or - for standard input."`
	Timezone string `default:"UTC" placeholder:"ZONE" help:"The zone of times that have no offset, such as Europe/Berlin (default: ${default})."`
}

// read calls use with the file, and names the file in any mistake. A pipe is first copied to a
// temporary file, as it may have to be read twice.
func (e *eventFile) read(t *terminal, use func(io.ReadSeeker, *time.Location) error) error {
	zone, err := replay.Zone(e.Timezone)
	if err != nil {
		return err
	}
	named := func(err error) error {
		if fault.KindOf(err) == fault.Invalid {
			return fmt.Errorf("%s: %w", e.Events, err)
		}
		return err
	}
	source := t.in
	if e.Events != "-" {
		file, err := os.Open(e.Events)
		if err != nil {
			return err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && (info.Mode().IsRegular() || info.IsDir()) {
			return named(use(file, zone))
		}
		source = file
	}
	spool, err := os.CreateTemp("", "freqcap-events-")
	if err != nil {
		return err
	}
	// Unlinked while open, it is gone however the program ends.
	_ = os.Remove(spool.Name())
	defer spool.Close()
	if _, err := io.Copy(spool, source); err != nil {
		return err
	}
	return named(use(spool, zone))
}

// decisionLine is an answer, after what tells which event it is for.
type decisionLine struct {
	Line    int         `json:"line"`
	Time    client.Time `json:"time"`
	Op      client.Op   `json:"op,omitempty"`
	Action  string      `json:"action"`
	Subject string      `json:"subject,omitempty"`
	ID      string      `json:"id,omitempty"`
	client.Result
}

func printDecisions(out io.Writer) func(*replay.Event, *limiter.Answer) error {
	encoder := jsontext.NewEncoder(out)
	var line decisionLine
	return func(e *replay.Event, answer *limiter.Answer) error {
		line = decisionLine{e.Line, client.UnixMilli(e.At), e.Op, e.Action, e.Subject, e.ID, client.Result{Decision: &answer.Decision}}
		if answer.Err != nil {
			line.Result = client.Result{Error: fault.Problem(answer.Err)}
		}
		return json.MarshalEncode(encoder, &line)
	}
}

func printSummary(t *terminal, s *replay.Summary) {
	if s.Events == 0 {
		t.line("The file holds no events.")
		return
	}
	t.line("%s from %s to %s.", words.Count(s.Events, "event"), s.First.Format(time.RFC3339), s.Last.Format(time.RFC3339))
	t.line("")
	table(t, "POLICY MODE MATCHED REFUSED SHARE SUBJECTS MOST-REFUSED", s.Policies, func(p replay.PolicySummary) []string {
		var most []string
		for _, subject := range p.Top[:min(3, len(p.Top))] {
			most = append(most, fmt.Sprintf("%.40s (%d)", subject.Name, subject.Events))
		}
		return []string{p.Name, string(p.Mode), strconv.FormatInt(p.Matched, 10), strconv.FormatInt(p.Refused, 10),
			fmt.Sprintf("%.1f%%", 100*float64(p.Refused)/float64(max(1, p.Matched))), strconv.Itoa(p.Subjects), strings.Join(most, ", ")}
	})
	t.line("")
	t.line("%d allowed, %d refused (%s), %d failed.", s.Allowed, s.Refused, words.Count(int64(s.Subjects), "subject"), s.Failed)
	printCounts(t, fmt.Sprintf("No policy names the action of %s:", words.Count(s.NoPolicy, "allowed event")), "ACTION", s.UnknownActions)
	printCounts(t, fmt.Sprintf("A server would have answered %s with an error:", words.Count(s.Failed, "event")), "ERROR", s.Failures)
}

func printCounts(t *terminal, title, column string, counts []replay.Count) {
	const most = 10
	if len(counts) == 0 {
		return
	}
	t.line("")
	t.line("%s", title)
	table(t, "EVENTS FIRST-LINE "+column, counts[:min(most, len(counts))], func(c replay.Count) []string {
		return []string{strconv.FormatInt(c.Events, 10), strconv.Itoa(c.Line), c.Name}
	})
	if len(counts) > most {
		t.line("--json lists more.")
	}
}

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/replay"
)

// loadChunk keeps a call of the longest lines that people write well within the limit on a body.
const loadChunk = 2000

// target is the arguments that name one key of one policy.
type target struct {
	Policy string   `arg:"" help:"The policy's name."`
	Values []string `arg:"" optional:"" name:"value" help:"The key: a value for each part of the policy's by, usually just the subject."`
}

func (a target) query() url.Values { return url.Values{"policy": {a.Policy}, "key": a.Values} }

// instantFlag is a time on the command line. With no offset it is local.
type instantFlag struct{ at client.Time }

func (f *instantFlag) UnmarshalText(text []byte) error {
	ms, err := replay.ParseTime(string(text), time.Local)
	f.at = client.UnixMilli(ms)
	return err
}

// setFlags belongs to the commands that set an override or a ban.
type setFlags struct {
	From   instantFlag `placeholder:"TIME" help:"When it starts, such as \"2027-01-04 09:00\"; now by default."`
	Until  instantFlag `placeholder:"TIME" help:"When it ends; never by default."`
	For    string      `placeholder:"SPAN" help:"How long it lasts, such as 2h or 30d, in place of --until."`
	Reason string      `required:"" placeholder:"TEXT" help:"Why, for the history."`
	output
	remote
}

func (f *setFlags) exception(a target) admin.Exception {
	return admin.Exception{Target: admin.Target{Policy: a.Policy, Key: a.Values}, From: f.From.at, Until: f.Until.at, For: f.For, Reason: f.Reason}
}

const exceptionHeader = "FROM UNTIL AUTHOR REASON"

func exceptionRow(x admin.Exception, own string) []string {
	return []string{x.Policy, keyText(x.Key), own, localTime(x.From), cmp.Or(localTime(x.Until), "forever"), x.Author, x.Reason}
}

// exceptionsList is what listing overrides and listing bans share.
type exceptionsList struct {
	Policy string   `arg:"" optional:"" help:"Only those of this policy."`
	Values []string `arg:"" optional:"" name:"value" help:"Only those of this key."`
	Ended  bool     `help:"Include those that have ended."`
	listFlags
}

func (c *exceptionsList) query() url.Values {
	return url.Values{"policy": {c.Policy}, "key": c.Values, "ended": {strconv.FormatBool(c.Ended)}}
}

// exceptionsEnd is what removing an override and lifting a ban share.
type exceptionsEnd struct {
	target
	Reason string `placeholder:"TEXT" help:"Why, for the history."`
	output
	remote
}

func (c *exceptionsEnd) end(ctx context.Context, t *terminal, path, done string) error {
	query := c.query()
	query.Set("reason", c.Reason)
	var answer struct{}
	if err := c.call(ctx, http.MethodDelete, path, query, nil, &answer); err != nil {
		return err
	}
	return c.show(t, answer, func() { t.line("%s of %s under %s.", done, keyText(c.Values), c.Policy) })
}

// exceptionsLoad is what loading overrides and loading bans share.
type exceptionsLoad struct {
	File string `arg:"" help:"A file with one JSON object a line, as the API takes it, or - for standard input."`
	output
	remote
}

// load reads the whole file, and then sends it in parts, each of which is stored whole or not at all.
func load[T any](ctx context.Context, t *terminal, c *exceptionsLoad, path string) error {
	items, lines, err := readLines[T](t, c.File)
	if err != nil {
		return err
	}
	var total admin.Stored
	for chunk := range slices.Chunk(items, loadChunk) {
		err := c.call(ctx, http.MethodPost, path, nil, admin.Bulk[T]{Items: chunk}, &admin.Stored{})
		if problem, ok := errors.AsType[*client.Problem](err); ok && len(problem.Errors) > 0 && problem.Errors[0].Line <= len(chunk) {
			err = fmt.Errorf("%s:%d: %s", c.File, lines[total.Count+max(problem.Errors[0].Line-1, 0)], problem.Errors[0].Message)
		}
		if err != nil {
			return fmt.Errorf("%w\n%d of %d were stored; it is safe to load the file again", err, total.Count, len(items))
		}
		total.Count += len(chunk)
	}
	return c.show(t, total, func() { t.line("Stored %d.", total.Count) })
}

// readLines returns the items of a JSON Lines file, and the line of each.
func readLines[T any](t *terminal, path string) (items []T, lines []int, err error) {
	file, err := t.readFile(path)
	if err != nil {
		return nil, nil, err
	}
	scanner := bufio.NewScanner(transform.NewReader(bytes.NewReader(file), unicode.BOMOverride(transform.Nop)))
	line := 1
	for ; scanner.Scan(); line++ {
		if len(bytes.TrimSpace(scanner.Bytes())) == 0 {
			continue
		}
		var item T
		if err := json.Unmarshal(scanner.Bytes(), &item, json.RejectUnknownMembers(true)); err != nil {
			return nil, nil, fmt.Errorf("%s:%d: each line must be one JSON object, as --help shows: %w", path, line, err)
		}
		items, lines = append(items, item), append(lines, line)
	}
	if err := scanner.Err(); err != nil {
		return nil, nil, fmt.Errorf("%s:%d: each line must be one JSON object, of up to 64 KiB: %w", path, line, err)
	}
	return items, lines, nil
}

package client

import (
	"bytes"
	"encoding/json"
)

// decodeBatch returns a decision or a problem for each of count requests.
func decodeBatch(body []byte, count int) ([]Result, error) {
	if results, ok := scanBatch(body, count); ok {
		return results, nil
	}
	var answer struct{ Results []Result }
	if json.Unmarshal(body, &answer) != nil || len(answer.Results) != count {
		return nil, errNotFreqcap
	}
	for _, result := range answer.Results {
		if result.Decision == nil && result.Error == nil {
			return nil, errNotFreqcap
		}
	}
	return answer.Results, nil
}

// scanBatch reads decisions exactly as the service writes them, several times faster than
// encoding/json, which would otherwise be half the client's work. It reports false for anything else.
func scanBatch(body []byte, count int) ([]Result, bool) {
	s := scanner{rest: body}
	results, decisions := make([]Result, count), make([]Decision, count)
	s.need(`{"results":[`)
	for i := range results {
		if i > 0 {
			s.need(",")
		}
		s.decision(&decisions[i])
		results[i].Decision = &decisions[i]
	}
	s.need("]}\n")
	return results, !s.lost && len(s.rest) == 0
}

// scanner reads nothing more once it is lost.
type scanner struct {
	rest []byte
	lost bool
}

func (s *scanner) decision(d *Decision) {
	if d.Allowed = s.skip(`{"allowed":true`); !d.Allowed {
		s.need(`{"allowed":false`)
	}
	if d.Reason = ReasonOK; !s.skip(`,"reason":"ok"`) {
		d.Reason = Reason(s.text(`,"reason":`))
	}
	d.Policy, d.Message = s.text(`,"policy":`), s.text(`,"message":`)
	d.Remaining = s.optional(`,"remaining":`)
	d.RetryAfterMS, d.WaitMS, d.Granted = s.number(`,"retry_after_ms":`), s.number(`,"wait_ms":`), s.number(`,"granted":`)
	s.need(`,"limits":[`)
	for d.Limits = []Limit{}; s.more(len(d.Limits)); {
		d.Limits = append(d.Limits, s.limit())
	}
	d.Degraded = s.skip(`,"degraded":true`)
	s.need("}")
}

func (s *scanner) limit() (l Limit) {
	l.Policy, l.Version = s.text(`{"policy":`), int(s.number(`,"version":`))
	s.need(`,"key":[`)
	for l.Key = []string{}; s.more(len(l.Key)); {
		l.Key = append(l.Key, s.text(""))
	}
	l.Limit, l.Remaining = s.optional(`,"limit":`), s.optional(`,"remaining":`)
	l.Used, l.PerMS = s.number(`,"used":`), s.number(`,"per_ms":`)
	if s.skip(`,"reset_at":`) && l.ResetAt.UnmarshalJSON(s.quoted()) != nil {
		s.lose()
	}
	if l.Shadow = s.skip(`,"shadow":true`); s.skip(`,"would_refuse":true`) {
		l.WouldRefuse = new(true)
	} else if s.skip(`,"would_refuse":false`) {
		l.WouldRefuse = new(false)
	}
	s.need("}")
	return l
}

func (s *scanner) lose() { s.rest, s.lost = nil, true }

// skip passes over text, if it comes next.
func (s *scanner) skip(text string) bool {
	if len(s.rest) < len(text) || string(s.rest[:len(text)]) != text {
		return false
	}
	s.rest = s.rest[len(text):]
	return true
}

func (s *scanner) need(text string) {
	if !s.skip(text) {
		s.lose()
	}
}

// more reports whether a list has an element after those that were read.
func (s *scanner) more(read int) bool {
	if s.skip("]") {
		return false
	}
	if read > 0 {
		s.need(",")
	}
	return !s.lost
}

// quoted returns the next string as it is written.
func (s *scanner) quoted() (text []byte) {
	for i := 1; i < len(s.rest) && s.rest[0] == '"'; i++ {
		switch s.rest[i] {
		case '\\':
			i++
		case '"':
			text, s.rest = s.rest[:i+1], s.rest[i+1:]
			return text
		}
	}
	s.lose()
	return []byte(`""`)
}

// text, number and optional read the value after name, and return their zero if name does not come next.
func (s *scanner) text(name string) string {
	if !s.skip(name) {
		return ""
	}
	quoted := s.quoted()
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1 : len(quoted)-1])
	}
	var text string
	if json.Unmarshal(quoted, &text) != nil {
		s.lose()
	}
	return text
}

func (s *scanner) number(name string) (n int64) {
	if !s.skip(name) {
		return 0
	}
	digits := 0
	for ; digits < len(s.rest) && s.rest[digits]-'0' <= 9; digits++ {
		n = n*10 + int64(s.rest[digits]-'0')
	}
	if s.rest = s.rest[digits:]; digits == 0 || digits > 18 {
		s.lose()
	}
	return n
}

func (s *scanner) optional(name string) *int64 {
	if !s.skip(name) {
		return nil
	}
	return new(s.number(""))
}

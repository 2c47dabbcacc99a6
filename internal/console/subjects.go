package console

import (
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/wire"
)

// counterCard is a live counter, with what can be done about it.
type counterCard struct {
	audit.Standing
	Message string
	Full    float64
	// OneMore is the address that grants one more try, where an override can.
	OneMore string
}

func (c *Console) subjects(v *visit) error {
	inForce, err := c.admin.Snapshot(v.ctx(), v.Caller)
	if err != nil {
		return err
	}
	if v.Get("q") == "" {
		recent, err := c.admin.Report(v.ctx(), v.Caller, audit.ReportQuery{Name: "top-refused", Limit: 10,
			Span: audit.Span{From: wire.Time{Time: v.now.Add(-day)}}})
		if err != nil {
			return err
		}
		return v.show("subjects", v.tableOf(recent, inForce))
	}
	query := audit.ExplainQuery{Subject: v.Get("q"), Policy: v.Get("policy"), Limit: pageSize}
	if before := v.number("before"); before > 0 {
		query.Before = wire.UnixMilli(int64(before))
	}
	explanation, err := c.admin.Explain(v.ctx(), v.Caller, query)
	if err != nil {
		return err
	}
	// Spaces may be part of a subject, but more often they were pasted with it.
	if trimmed := strings.TrimSpace(query.Subject); trimmed != query.Subject && len(explanation.Counters)+len(explanation.Timeline) == 0 {
		return v.goTo(v.HereWith("q", trimmed), "")
	}
	var cards []counterCard
	for _, standing := range explanation.Counters {
		if p := inForce.Named(standing.Policy); p != nil {
			cards = append(cards, v.cardOf(standing, p))
		}
	}
	return v.show("subject", struct {
		admin.Explanation
		Cards []counterCard
	}{explanation, cards})
}

func (v *visit) cardOf(s audit.Standing, p *policy.Policy) counterCard {
	card := counterCard{Standing: s, Message: p.Spec.Message}
	card.Sentence = plain(p.Spec, s.Sentence)
	if s.Limit.Limit != nil {
		card.Full = share(s.Used, *s.Limit.Limit)
	}
	// A bucket's limit is a rate, so one more of it is not one more try.
	if s.Reason != "" && s.Reason != wire.ReasonBanned && !p.Bucket() && !s.Shadow {
		until := ""
		if s.ResetAt.After(v.now) {
			until = s.ResetAt.Format(time.RFC3339Nano)
		}
		card.OneMore = keyLink("/overrides/set", s.Policy, s.Key, "limit", s.Used+1, "until", until, "extra", 1, "back", v.Here())
	}
	return card
}

func (c *Console) erase(v *visit) (*dialog, error) {
	subject := v.Get("subject")
	return &dialog{Title: "Erase " + subject + "?", Button: "Erase for good", Danger: true, Home: "/subjects",
		Text:   "Its counters, timeline, overrides and bans are removed, which gives it a fresh allowance. This cannot be undone.",
		Fields: []field{reasonField(true, "Do not name the subject here")},
		submit: func() error {
			if _, err := c.admin.Erase(v.ctx(), v.Caller, audit.Erasure{Subject: subject, Reason: v.Get("reason")}); err != nil {
				return err
			}
			return v.goTo("/subjects", "The subject is erased.")
		}}, v.need(catalog.RoleAdmin)
}

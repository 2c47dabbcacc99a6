package main

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/freqcap/freqcap/bench/load"
)

// scaleSuite times what may slow a decision against one plain policy. With
// tiers and overrides the policy's own limit is 1, so the check shows that they applied.
func scaleSuite(b *bench) {
	const plain = "1 policy"
	hot := b.freqcap("one hot key", setup{})
	hot.adjust = func(w *load.Work) { w.Subjects, w.Cap = 1, endless }
	hotDurable := b.freqcap("one hot key, durable", setup{durable: true})
	hotDurable.adjust = hot.adjust

	contenders := []contender{
		b.freqcap(plain, setup{}),
		b.freqcap("5,000 policies, 1,000 in use", setup{
			policies: manyPolicies("route%04d"),
			item:     `{"action":"route0###","subject":"u#######"}`,
		}),
		b.freqcap("5,000 policies with wildcards", setup{
			policies: manyPolicies("GET /%04d/*"),
			item:     `{"action":"GET /0###/items","subject":"u#######"}`,
		}),
		b.freqcap("100,000 overrides", setup{rule: "limit: 1, per: day, algorithm: calendar", prepare: overrideEveryone}),
		b.freqcap("expressions and tiers", setup{
			rule: `limit: 1, per: day, algorithm: calendar, when: "!has(attrs.staff) || !attrs.staff", ` +
				`by: [subject, "subnet(attrs.ip, 24, 64)"], ` +
				`tiers: [{when: "attrs.plan == 'team'", limit: 2}, {when: "attrs.plan == 'pro'", limit: CAP}]`,
			item: `{"action":"bench","subject":"u#######","attrs":{"ip":"203.0.113.9","plan":"pro"}}`,
		}),
		hot, hotDurable,
	}
	b.race("Scale, single calls", singles, []string{plain}, contenders...)
	b.race("Scale, batches", batches, []string{plain}, contenders...)
}

func manyPolicies(actionFormat string) string {
	var list strings.Builder
	for i := range 5000 {
		list.WriteString(policyLine(fmt.Sprintf("p%04d", i), fmt.Sprintf(actionFormat, i), daily, false))
	}
	return list.String()
}

func overrideEveryone(s *scope, svc *service, limit int) {
	items := make([]string, 5000)
	for first := 0; first < subjects; first += len(items) {
		for i := range items {
			items[i] = fmt.Sprintf(`{"policy":"bench","key":%q,"limit":%d,"reason":"benchmark"}`, subjectName(first+i), limit)
		}
		_, err := svc.call(http.MethodPost, "/v1/overrides/bulk", `{"items":[`+strings.Join(items, ",")+"]}")
		s.must(err)
	}
	svc.Await(s, func() error {
		if svc.remaining(subjects-1) != limit {
			return errors.New("the last override is not in force")
		}
		return nil
	})
}

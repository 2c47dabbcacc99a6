package demo

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// Some of those who stand out. All addresses and phone numbers are from ranges that are kept for examples.
const (
	// Refused has just been refused a second change of name.
	Refused = "小明"
	// Bot likes posts all day, and tops the report of the most refused.
	Bot     = "like-bot-7"
	scraper = "scraper-2"
)

const people = 600

type attrs = map[string]any

// script collects the requests of the week before end.
type script struct {
	end    time.Time
	random *rand.Rand
	events []request.Event
}

// traffic returns the requests of the week before end, in time order.
func traffic(end time.Time) []request.Event {
	s := &script{end: end, random: rand.New(rand.NewPCG(1, 2))}
	s.everyday()
	s.abuse()
	s.burst(2*time.Second, 2, time.Second/2, wire.Request{Action: "change_display_name", Subject: Refused})
	slices.SortStableFunc(s.events, func(a, b request.Event) int { return cmp.Compare(a.At, b.At) })
	return s.events
}

func (s *script) add(ago time.Duration, r wire.Request) {
	if ago > 0 {
		s.events = append(s.events, request.Event{At: s.end.Add(-ago).UnixMilli(), Request: r})
	}
}

func (s *script) burst(ago time.Duration, n int, apart time.Duration, r wire.Request) {
	for i := range n {
		s.add(ago-time.Duration(i)*apart, r)
	}
}

// sometime returns how long ago something happened, more often in the afternoon than at night.
func (s *script) sometime() time.Duration {
	for {
		ago := time.Duration(s.random.Int64N(int64(week)))
		hour := float64(s.end.Add(-ago).UTC().Hour())
		if s.random.Float64() < 0.6+0.4*math.Cos((hour-15)/24*2*math.Pi) {
			return ago
		}
	}
}

// everyday is ordinary use, in which a few people are much busier than the rest.
func (s *script) everyday() {
	zones, plans := []string{"Asia/Shanghai", "Europe/Paris", "America/New_York"}, []string{"free", "free", "free", "pro"}
	often := func(times int, action string, most int, apart time.Duration, with func(n int) attrs) {
		for range times {
			n := int(people * math.Pow(s.random.Float64(), 1.6))
			s.burst(s.sometime(), 1+s.random.IntN(most)*s.random.IntN(2), apart, wire.Request{Action: action, Subject: person(n), Attrs: with(n)})
		}
	}
	home := func(n int) string { return fmt.Sprintf("2001:db8:%x::1", n+1) }
	plan := func(n int) attrs { return attrs{"plan": plans[n%len(plans)]} }
	often(2200, "like_post", 4, 20*time.Second, func(n int) attrs { return attrs{"trust": int64(n % 5)} })
	often(2200, "GET /api/items", 4, time.Second, plan)
	often(250, "GET /api/reports/sales", 4, 5*time.Second, plan)
	often(150, "POST /api/exports", 2, time.Second, plan)
	often(1200, "log_in", 3, 15*time.Second, func(n int) attrs { return attrs{"ip": home(n)} })
	often(400, "send_login_code", 2, 40*time.Second, func(n int) attrs { return attrs{"ip": home(n), "phone": phone(n)} })
	often(350, "change_display_name", 2, 10*time.Minute, plan)
	often(120, "change_handle", 3, time.Hour, plan)
	often(600, "send_campaign", 1, 0, func(n int) attrs { return attrs{"channel": []string{"email", "push"}[n%2], "tz": zones[n%3]} })
	often(500, "send_notification", 1, 0, func(n int) attrs { return attrs{"tz": zones[n%3]} })
	often(400, "post_comment", 12, time.Minute, plan)
	often(300, "rename_username", 4, 5*time.Minute, plan)
	often(250, "upload_avatar", 3, time.Minute, plan)
	for i := range 200 {
		n, ago := s.random.IntN(40), s.sometime()
		call := wire.Request{Action: "llm_completion", Subject: person(n), ID: fmt.Sprint("call-", i), Attrs: attrs{"tokens": int64(2000), "plan": plans[n%len(plans)]}}
		s.add(ago, call)
		call.Op, call.Attrs = wire.OpSettle, attrs{"tokens": 300 + s.random.Int64N(3000)}
		s.add(ago-8*time.Second, call)
	}
}

func person(n int) string { return fmt.Sprint("u", 1000+n) }

func phone(n int) string { return fmt.Sprintf("+447700900%03d", n) }

// abuse plants one of each kind that the reports look for.
func (s *script) abuse() {
	like := func(subject string) wire.Request {
		return wire.Request{Action: "like_post", Subject: subject, Attrs: attrs{"trust": int64(0)}}
	}
	s.burst(20*time.Hour, 700, 100*time.Second, like(Bot))
	for d := range 7 {
		s.burst(week-time.Duration(d)*(day+time.Hour), 51, time.Minute, like("farm-hand-3"))
		s.burst(time.Duration(d)*day+9*time.Hour, 40, 30*time.Second, wire.Request{Action: "post_comment", Subject: "spam-9", Attrs: attrs{"plan": "free"}})
	}
	s.burst(2*day+3*time.Hour, 350, 20*time.Millisecond, wire.Request{Action: "GET /api/items", Subject: scraper, Attrs: attrs{"plan": "free"}})
	for i := range 150 {
		s.add(70*time.Minute-time.Duration(i)*20*time.Second, wire.Request{Action: "log_in", Subject: person(i * 3), Attrs: attrs{"ip": "203.0.113.66"}})
	}
	for i := range 40 {
		s.add(6*time.Hour-time.Duration(i)*30*time.Second, wire.Request{Action: "send_login_code", Subject: "sms-pump-1", Attrs: attrs{"ip": "198.51.100.23", "phone": phone(900 + i)}})
		r := like("undo-4")
		r.ID = fmt.Sprint("like-", i)
		s.add(10*time.Hour-time.Duration(i)*5*time.Minute, r)
		r.Op = wire.OpRefund
		s.add(10*time.Hour-time.Duration(i)*5*time.Minute-time.Minute, r)
	}
}

package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/request"
)

const historyPolicies = `policies:
- {name: search, action: search, limit: 30, per: 1m, algorithm: sliding}
- {name: search-strict, action: search, limit: 2, per: 10m, algorithm: fixed, mode: shadow}
- {name: likes, action: like, limit: 40, per: day, algorithm: calendar}
- {name: posts, action: post, limit: 3, per: 6h, algorithm: sliding}
- {name: sms, action: sms, by: ["subnet(attrs.ip, 24, 64)"], limit: 20, per: 1h, algorithm: token_bucket}
- {name: rename, action: rename, limit: 1, per: day, algorithm: calendar}
- {name: coupons, action: coupon, limit: 10, per: 7d, algorithm: fixed}
`

const (
	historyDecisions = 5_000_000
	historyLength    = 7 * 24 * time.Hour
	sharedAddress    = "198.51.100.7"
)

// historyStart lies ahead, as Redis would at once drop a key that expires in its past.
var historyStart = time.Date(2090, 1, 2, 0, 0, 0, 0, time.UTC)

// historyEvent returns decision i of a week in which some subjects are far busier than others, each
// has an address or two, and one decision in a hundred is an abuser's.
func historyEvent(random *rand.Rand, i int) request.Event {
	user := int(subjects * random.Float64() * (0.02 + 0.98*random.Float64()))
	address := user + subjects*(random.IntN(20)/19)
	r := client.Request{Subject: subjectName(user), Attrs: map[string]any{"plan": []string{"free", "free", "pro"}[user%3]}}
	switch roll := random.IntN(100); {
	case i%200 == 0:
		r.Action, r.Subject = "post", "hammer"
	case i%1000 == 1:
		r.Action, r.Subject = "like", "capper"
		if i%17_000 != 1 { // 42 likes a day
			r.Action, r.Subject = "search", "scraper"
		}
	case i%10_000 == 2:
		r.Action, r.Subject, r.Attrs["ip"] = "like", fmt.Sprint("puppet", i), sharedAddress
		return historyAt(i, r)
	case i%12_000 == 3:
		r.Action, r.Subject, r.Attrs["ip"] = "like", "hopper", addressOf(random.IntN(1<<22))
		return historyAt(i, r)
	case i%1000 == 4 || i%1000 == 5:
		r.Action, r.Subject, r.ID = "coupon", subjectName(i/1000), fmt.Sprint(i/1000)
		if i%20_000 < 1000 {
			r.Subject = "refunder"
		}
		if address = i / 1000; i%1000 == 5 {
			r.Op = client.OpRefund
		}
	case roll < 45:
		r.Action = "search"
	case roll < 80:
		r.Action = "like"
	case roll < 92:
		r.Action = "post"
	case roll < 98:
		r.Action = "sms"
	default:
		user = random.IntN(subjects)
		r.Action, r.Subject, address = "rename", subjectName(user), user
		delete(r.Attrs, "plan")
	}
	if r.Subject[0] != 'u' {
		address, r.Attrs["plan"] = 3*subjects+len(r.Subject), "free"
	}
	r.Attrs["ip"] = addressOf(address)
	return historyAt(i, r)
}

func historyAt(i int, r client.Request) request.Event {
	return request.Event{At: historyStart.UnixMilli() + int64(i)*historyLength.Milliseconds()/historyDecisions, Request: r}
}

func addressOf(n int) string { return fmt.Sprintf("10.%d.%d.%d", n>>8&255, n&255, n>>16) }

package console

import (
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/policy"
)

// starter is a template from which a new policy starts.
type starter struct {
	ID, Title, Text string
	Spec            policy.Spec
}

// starters lists the templates. The first is the blank one.
var starters = []starter{
	{"blank", "Start from scratch", "An empty policy, to fill in as you like.",
		policy.Spec{Limit: 10, Per: "day", Algorithm: policy.Calendar}},
	{"daily", "Once a day", "Rename, check in or claim a reward once, and again after midnight.",
		policy.Spec{Name: "rename-daily", Action: []string{"rename_username"}, Limit: 1, Per: "day", Algorithm: policy.Calendar,
			Message: "You can change your name once a day."}},
	{"rolling", "A few times in any week", "Keep marketing messages from wearing people out.",
		policy.Spec{Name: "messages-weekly", Action: []string{"send_message"}, Limit: 3, Per: "7d", Algorithm: policy.Sliding}},
	{"plans", "A monthly quota by plan", "A small allowance for everybody, and a larger one for those who pay.",
		policy.Spec{Name: "exports-monthly", Action: []string{"export_report"}, Limit: 10, Per: "month", Algorithm: policy.Calendar,
			Tiers: []policy.Tier{{When: rule{"plan", "==", "pro"}.expression(), Limit: 500}}, Message: "You have used this month's exports."}},
	{"api", "API rate limit", "A steady rate, with room for a short burst.",
		policy.Spec{Name: "api-rate", Action: []string{"* /api/*"}, Limit: 600, Per: "minute", Algorithm: policy.TokenBucket, Burst: 100}},
	{"login", "Lock out password guessing", "A few tries, then bans that grow longer each time.",
		policy.Spec{Name: "login-attempts", Action: []string{"log_in"}, Limit: 5, Per: "15m", Algorithm: policy.Sliding,
			Ban: &policy.BanSpec{After: 10, Within: "1h", For: []string{"1h", "1d", "1w"}}, Message: "Too many attempts. Try again later."}},
	{"network", "Sign-ups from one network", "Count by IP address instead of by person.",
		policy.Spec{Name: "sign-ups-per-network", Action: []string{"sign_up"}, By: []string{part{"network", "ip"}.expression()},
			Limit: 20, Per: "24h", Algorithm: policy.Sliding}},
	{"once", "Only once, ever", "A welcome gift or a free trial.",
		policy.Spec{Name: "trial-once", Action: []string{"start_trial"}, Limit: 1, Per: "forever", Algorithm: policy.Fixed,
			Message: "You have already had your free trial."}},
	{"jobs", "A few at a time", "Cap the jobs that run at once, however long each takes.",
		policy.Spec{Name: "jobs-in-flight", Action: []string{"run_job"}, Limit: 3, Per: "10m", Algorithm: policy.Concurrency}},
}

func (c *Console) chooseStarter(v *visit) error {
	if err := v.need(catalog.RoleEditor); err != nil {
		return err
	}
	return v.show("starters", starters)
}

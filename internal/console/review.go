package console

import (
	"fmt"
	"io"
	"slices"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
)

// review is what saving a draft would do.
type review struct {
	admin.Change
	// Current is the version in force, which is zero for a new policy.
	Current admin.Policy
	// Backtest is nil where NoBacktest says why.
	Backtest   *audit.Backtest
	NoBacktest string
}

// inMode returns the spec in a mode. One that already has it keeps its spelling.
func inMode(spec policy.Spec, mode policy.Mode) policy.Spec {
	if mode != modeOf(spec) {
		spec.Mode = mode
	}
	return spec
}

func (c *Console) review(v *visit, e *editor) error {
	r := &review{}
	enforced := inMode(e.Spec, policy.Enforce)
	var failures []string
	sameMode := func(a, b policy.Spec) bool { return a.Mode == b.Mode }
	for _, spec := range slices.CompactFunc([]policy.Spec{enforced, e.Spec}, sameMode) {
		outcome, err := c.admin.PutPolicy(v.ctx(), v.Caller, spec, e.Replaces, admin.Options{DryRun: true})
		if err != nil {
			return err
		}
		if r.Change = outcome.Changes[0]; failures == nil {
			failures = r.Failures
		}
	}
	var err error
	if r.Failures = failures; r.Verb != admin.Create {
		if r.Current, err = c.admin.Policy(v.ctx(), v.Caller, e.Name, e.Replaces); err != nil {
			return err
		}
	}
	draft := audit.Draft{Policies: []policy.Spec{enforced}, Timezone: v.Zone.String()}
	if draft.Events, err = v.upload("events"); err == nil {
		var backtest audit.Backtest
		backtest, err = c.admin.StartBacktest(v.ctx(), v.Caller, draft)
		r.Backtest = &backtest
	}
	if err != nil {
		r.Backtest, r.NoBacktest = nil, fault.Problem(err).Detail
	}
	e.Review = r
	return nil
}

// upload returns the file sent under this name, or nil if the form is not an upload.
func (v *visit) upload(name string) ([]byte, error) {
	if v.r.MultipartForm == nil {
		return nil, nil
	}
	file, _, err := v.r.FormFile(name)
	if err != nil {
		return nil, fault.Invalid.Errorf("choose an event file first")
	}
	defer file.Close()
	return io.ReadAll(file)
}

func (c *Console) save(v *visit, e *editor, mode policy.Mode) error {
	outcome, err := c.admin.PutPolicy(v.ctx(), v.Caller, inMode(e.Spec, mode), e.Replaces, v.options())
	if err != nil {
		return err
	}
	return v.saved(outcome, mode)
}

func (v *visit) options() admin.Options {
	return admin.Options{Reason: v.Get("reason"), Force: v.Get("force") != ""}
}

// saved leads to the page of a policy that was just written, and says how it now stands.
func (v *visit) saved(outcome admin.Outcome, mode policy.Mode) error {
	change := outcome.Changes[0]
	state := map[policy.Mode]string{policy.Enforce: "is enforced", policy.Shadow: "runs in shadow, and refuses nobody", policy.Off: "is off"}[mode]
	notice := fmt.Sprintf("Saved as version %d. The policy %s.", change.Version, state)
	if change.Verb == admin.Unchanged {
		notice = "Nothing had changed, so no version was saved."
	}
	return v.goTo("/policies/"+change.Name, notice)
}

func (c *Console) backtest(v *visit) error {
	read := c.admin.Backtest
	if v.posted() {
		read = c.admin.CancelBacktest
	}
	backtest, err := read(v.ctx(), v.Caller, v.id())
	if err != nil {
		return err
	}
	return v.show("backtest", backtest)
}

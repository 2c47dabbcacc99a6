package console_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/freqcap/freqcap/internal/demo"
	"github.com/freqcap/freqcap/internal/testenv"
)

// startDemo runs `freqcap demo`, and reads from its output how to sign in.
func startDemo(t *testing.T) site {
	process := testenv.Start(t, exec.Command(testenv.Binary(t), "demo", "--listen", testenv.FreeAddr(t), "--data", testenv.TempDir(t)))
	var printed []string
	process.Await(t, func() error {
		if printed = regexp.MustCompile(`Open +(\S+)\s+API key +(\S+)\n`).FindStringSubmatch(process.Output()); printed == nil {
			return errors.New("the demo is not ready")
		}
		return nil
	})
	return site{t, printed[1], printed[2]}
}

func TestStoriesInChromium(t *testing.T) {
	browser := startChromium(t)
	s := startDemo(t)
	for _, story := range []struct {
		name, role string
		walk       func(site, *tab)
	}{{"product-manager", "editor", productManager}, {"support-agent", "support", supportAgent}, {"analyst", "support", analyst}} {
		t.Run(story.name, func(t *testing.T) {
			s := site{t, s.address, s.adminKey}
			story.walk(s, signIn(t, browser, s.address, s.newKey(story.name, story.role)))
		})
	}
	t.Run("nothing scrolls sideways on a phone", func(t *testing.T) {
		b := signIn(t, browser, s.address, s.adminKey)
		must(chromedp.Call(b.ctx, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: 390, Height: 800, DeviceScaleFactor: 1}))
		for _, path := range append(pages, "/subjects?q=203.0.113.66") {
			b.do(chromedp.Navigate(s.address + path))
			if over := b.await(path, `[Math.max(...[...document.querySelectorAll("html, .scroll")].map(e => e.scrollWidth - e.clientWidth))]`); over[0] > 0 {
				t.Errorf("%s is %v px too wide", path, over[0])
			}
		}
	})
	t.Run("every page is labelled as generated", func(t *testing.T) {
		p := site{t, s.address, s.adminKey}.signIn(s.adminKey)
		for _, path := range append(pages, "/subjects?q=203.0.113.66", "/subjects?q=undo-4", "/policies/comments-hourly") {
			p.get(path).is(200, "The traffic and the people here are generated")
		}
		p.get("/audits/csv").is(200, "abuse,warning,"+demo.Bot+" was refused")
		for report, planted := range map[string]string{"at-cap": "farm-hand-3", "fan-out": "203.0.113.66", "refunders": "undo-4", "shadow": "spam-9"} {
			p.get("/reports/"+report).is(200, planted)
		}
	})
}

func productManager(s site, b *tab) {
	b.sees("Asia/Shanghai", "rename_username")
	b.click("Policies")
	b.click("New policy")
	b.click("Once a day")
	b.sees("Each subject may rename_username once per calendar day in Asia/Shanghai.")
	b.fill("Actions", "like_post")
	b.await("the attribute of likes", `document.querySelector("#attributes [value=trust]") && [1]`)
	b.fill("Actions", "rename_username")
	b.fill("At most", "often")
	b.sees("is not a whole number")
	b.fill("At most", "1")
	b.sees("once per calendar day")
	b.click("Try it")
	b.sees("Try 2", "Refused")
	b.click("Review and back-test")
	b.sees("This would have refused", "today’s policies refused 0", "Counters start from zero")
	b.click("Save as shadow")
	b.sees("Saved as version 1")
	s.decides("rename_username", "ann", "ok", "ok")
	b.click("Enforce")
	b.sees("Saved as version 2. The policy is enforced.")
	// With no limit left to anybody, the answers below do not depend on which day it is.
	b.click("Edit")
	b.fill("At most", "0")
	b.sees("may never rename_username")
	b.click("Add a tier")
	b.fill("Limit of tier 1", "3")
	b.fill("Attribute", "plan")
	b.fill("Value", "专业版")
	b.sees("3 where plan is 专业版")
	b.click("Review and back-test")
	b.sees("Counters are kept", "1 → 0", "This would have refused")

	events := filepath.Join(testenv.TempDir(s.t), "events.csv")
	succeeds(s.t, os.WriteFile(events, []byte("\ufeffTime;Action;Subject\r\n2026-03-02 10:00;rename_username;a\r\n2026-03-02 11:00;rename_username;a\r\n"), 0o600))
	b.click("Back-test on an event file instead")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{events}))
	b.click("Run on this file")
	b.sees("This would have refused 2 actions by 1 person in this file; today’s policies refused 1.")
	b.fill("Reason", "Only for those who pay")
	b.click("Save and enforce")
	b.sees("Saved as version 3", "Only for those who pay")
	s.decides("rename_username", "bob", "never")
	b.click("Restore version 2")
	b.sees("Saved as version 4", "once per calendar day")
	s.decides("rename_username", "bob", "ok")
}

func supportAgent(s site, b *tab) {
	const subject = "<script>小红</script>"
	s.decides("change_handle", subject, "ok", "ok", "limit")
	b.click("Subjects")
	b.fill("Subject", subject)
	b.click("Look up")
	b.sees(subject, "Refused now", "2 of 2", "Free again in 14 days", "You can change your handle twice in 14 days.")
	b.click("Grant one more try")
	b.fill("Reason", "工单 1234")
	b.click("Grant override")
	b.sees("2 of 3", "Allowed now", "工单 1234")
	s.decides("change_handle", subject, "ok", "limit")
}

func analyst(s site, b *tab) {
	b.click("Audits")
	b.sees(fmt.Sprint(demo.Bot, " was refused"))
	b.click("Reports")
	b.click("24 hours")
	b.await("the day's report", `location.search == "?span=24h" && [1]`)
	b.click(demo.Bot)
	b.sees("likes-daily", "Timeline")
	b.click("Ban")
	b.fill("Reason", "Likes all day and night")
	b.click("Ban")
	b.sees("The ban under likes-daily is in force.", "Banned")
	s.decides("like_post", demo.Bot, "banned")
	b.click("Lift ban")
	b.sees("The limit still applies")
	b.click("Lift ban")
	b.sees("The ban is lifted.")
	b.click("History")
	b.sees("Who changed what", "analyst", "Likes all day and night")
}

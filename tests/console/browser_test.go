package console_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/freqcap/freqcap/internal/testenv"
)

// patience is for a loaded machine. No step waits longer than it must.
const patience = 90 * time.Second

// startChromium returns the context of a headless browser.
func startChromium(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")),
		chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(patience))
	for _, flag := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(ctx)
	t.Cleanup(func() { stop(); stopAllocator() })
	succeeds(t, chromedp.Do(ctx))
	return ctx
}

// tab is one person's window. It finds controls by their words, as they would.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// harmless matches Chromium's notices of a page with an error status, of its advice on forms, and of
// a field that was focused before the page's own autofocus came to it.
var harmless = regexp.MustCompile(`Failed to load resource|\[DOM\]|Autofocus processing was blocked`)

// signIn opens a tab in Shanghai's time zone. A script error or a breach of the security policy fails the test.
func signIn(t *testing.T, browser context.Context, address, key string) *tab {
	ctx, stop := chromedp.NewContext(browser)
	b := &tab{t, ctx}
	succeeds(t, chromedp.Do(ctx))
	messages, ended := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(ended)
		for message, err := range messages {
			if err == nil && !harmless.MatchString(message.Text) {
				t.Errorf("the browser complains: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() { stop(); <-ended })
	must(chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Shanghai"}))
	b.do(chromedp.Navigate(address + "/sign-in"))
	b.fill("API key", key)
	b.click("Sign in")
	b.sees("Busiest policies")
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	succeeds(b.t, chromedp.Do(ctx, steps...))
}

// await returns the value of a script once it has one, on a page that is loaded and at rest.
func (b *tab) await(what, script string) []float64 {
	b.t.Helper()
	script = `(() => {
		if (document.readyState != "complete" || document.querySelector("[aria-busy]")) return [];
		const scope = document.querySelector("dialog[open]") ?? document.body;
		const named = (selector, name) => [...scope.querySelectorAll(selector)].filter(e => e.checkVisibility() && !e.ariaHidden &&
			[e.ariaLabel, e.innerText, e.closest("label")?.innerText].some(text => text?.trim().split("\n")[0] == name));
		const centre = e => {
			e?.scrollIntoView({block: "center"});
			const box = e?.getBoundingClientRect();
			return box && [box.x + box.width / 2, box.y + box.height / 2];
		};
		return (` + script + `) || [];
	})()`
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
		// An error means that the page is being replaced.
		if value, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]float64](script)); err == nil && len(value) > 0 {
			return value
		}
	}
	text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
	b.t.Fatalf("never found %s on this page:\n%s", what, text)
	return nil
}

func (b *tab) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(text, fmt.Sprintf("scope.innerText.includes(%q) && [1]", text))
	}
}

// click presses the mouse on the first link, button or choice with this name.
func (b *tab) click(name string) {
	b.t.Helper()
	at := b.await(name, fmt.Sprintf(`centre(named("a, button, summary, [type=radio]", %q)[0])`, name))
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// fill types over what the last control with this label holds.
func (b *tab) fill(label, text string) {
	b.t.Helper()
	b.await(label, fmt.Sprintf(`(e => e && (e.focus(), e.select(), [1]))(named("input, textarea", %q).pop())`, label))
	b.do(chromedp.KeyEvent(text))
}

package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// patience is long, for a machine that is busy with other tests.
const patience = 90 * time.Second

// Keys for Press.
const (
	Enter, Tab, Escape    = kb.Enter, kb.Tab, kb.Escape
	Left, Right, Up, Down = kb.ArrowLeft, kb.ArrowRight, kb.ArrowUp, kb.ArrowDown
)

func run[T any](p *Page, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		p.t.Fatal(err)
	}
	return result
}

// Eval returns the value of a JavaScript expression, or of its promise.
func Eval[T any](p *Page, expression string) T {
	p.t.Helper()
	return run(p, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // Text always can be.
	return string(quoted)
}

// shown is an expression for the visible elements that fit a selector.
func shown(selector string) string {
	return "[...document.querySelectorAll(" + quote(selector) + ")].filter(e => e.checkVisibility())"
}

// Go loads a path of the server, such as /#/feed, afresh.
func (p *Page) Go(path string) {
	p.t.Helper()
	// A change of the fragment alone would load nothing.
	run(p, chromedp.Steps(chromedp.Navigate("about:blank"), chromedp.Navigate(p.origin+path)))
}

// Wait returns once a JavaScript expression is truthy.
func (p *Page) Wait(expression string) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !Eval[bool](p, "Boolean("+expression+")"); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("this never held: %s\nThe page says:\n%.4000s", expression, Eval[string](p, "document.body.innerText"))
		}
	}
}

// See waits until a visible element that fits a CSS selector has a text in it.
func (p *Page) See(selector, text string) {
	p.t.Helper()
	p.Wait(shown(selector) + ".some(e => e.textContent.includes(" + quote(text) + "))")
}

// Count returns how many visible elements fit a selector now.
func (p *Page) Count(selector string) int {
	p.t.Helper()
	return Eval[int](p, shown(selector)+".length")
}

// Text returns the text of the first visible element that fits a selector, or its value if it is a field.
func (p *Page) Text(selector string) string {
	p.t.Helper()
	p.See(selector, "")
	return Eval[string](p, "(e => e.matches('input, textarea, select') ? e.value : e.textContent)("+shown(selector)+"[0])")
}

// middle scrolls to the first enabled element that fits a selector and has a text, and returns where it is.
func (p *Page) middle(selector, text string) (x, y float64) {
	p.t.Helper()
	p.Wait(fmt.Sprintf(`(e => {
		if (!e || document.getAnimations().some(a => a.playState === 'running' && a.effect.target?.contains(e))) return false;
		e.scrollIntoView({block: 'center', behavior: 'instant'});
		const box = e.getBoundingClientRect();
		return window.testPlace = [box.x + box.width / 2, box.y + box.height / 2];
	})(%s.find(e => !e.disabled && e.textContent.includes(%s)))`, shown(selector), quote(text)))
	place := Eval[[2]float64](p, "window.testPlace")
	return place[0], place[1]
}

// Click clicks with the mouse on the first element that fits a selector and has a text in it, which may be "".
func (p *Page) Click(selector, text string) {
	p.t.Helper()
	run(p, chromedp.MouseClickXY(p.middle(selector, text)))
}

// Drag moves an element with the mouse, by some pixels right and down.
func (p *Page) Drag(selector string, right, down float64) {
	p.t.Helper()
	x, y := p.middle(selector, "")
	run(p, chromedp.DragAndDropXY(x, y, x+right, y+down))
}

// Focus gives an element the keyboard.
func (p *Page) Focus(selector string) {
	p.t.Helper()
	p.Wait("(e => (e?.focus(), e === document.activeElement))(" + shown(selector) + "[0])")
}

// Press sends keys to the element that has the keyboard.
func (p *Page) Press(keys string) {
	p.t.Helper()
	run(p, chromedp.KeyEvent(keys))
}

// Fill sets the value of a field, slider or select, and tells the page as a user's edit would.
func (p *Page) Fill(selector, value string) {
	p.t.Helper()
	p.Focus(selector)
	Eval[chromedp.Void](p, "(e => { e.value = "+quote(value)+
		"; for (const name of ['input', 'change']) e.dispatchEvent(new Event(name, {bubbles: true})) })(document.activeElement)")
}

// Resize sets the size of the window in CSS pixels.
func (p *Page) Resize(width, height int) {
	p.t.Helper()
	run(p, chromedp.EmulateViewport(int64(width), int64(height)))
}

// PreferDark sets the system's colour scheme.
func (p *Page) PreferDark(dark bool) {
	p.t.Helper()
	scheme := &emulation.MediaFeature{Name: "prefers-color-scheme", Value: "light"}
	if dark {
		scheme.Value = "dark"
	}
	if _, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{scheme}}); err != nil {
		p.t.Fatal(err)
	}
}

// Screenshot saves the window as NAME.png in the folder $HARK_TEST_SCREENSHOTS, if that is set.
func (p *Page) Screenshot(name string) {
	p.t.Helper()
	if folder := os.Getenv("HARK_TEST_SCREENSHOTS"); folder != "" {
		if err := os.WriteFile(filepath.Join(folder, name+".png"), run(p, chromedp.CaptureScreenshot()), 0o644); err != nil {
			p.t.Fatal(err)
		}
	}
}

package view

import (
	"fmt"
	"image"
	"math"
	"net/http"
	"net/http/httptest"
	"testing"
)

const (
	canvasPixels = `(c => [c.width, c.height, c.getContext("2d").getImageData(0, 0, c.width, c.height).data])(document.querySelector("canvas"))`
	sliderTexts  = `[...document.querySelectorAll("label")].map(l => [l.children[0].textContent, l.children[1].value, l.children[2].textContent])`
)

// Starting Chromium is slow, so one serves all the checks.
func TestInChromium(t *testing.T) {
	b := startBrowser(t)
	for _, c := range []struct {
		name string
		test func(*testing.T, *browser)
	}{
		{"pictures", testPictures}, {"text", testText}, {"mouse", testMouse},
		{"sliders", testSliders}, {"restart", testRestart}, {"another site", testAnotherSite},
	} {
		t.Run(c.name, func(t *testing.T) {
			defer func(parent *testing.T) { b.t = parent }(b.t)
			b.t = t
			c.test(t, b)
		})
	}
}

func testPictures(t *testing.T, b *browser) {
	w := openWindow(t, "pictures", 0)
	b.open(w.URL())
	b.expect("document.title", "pictures")
	img := image.NewRGBA(image.Rect(4, 4, 6, 5))
	copy(img.Pix, []uint8{10, 20, 30, 255, 40, 0, 0, 128})
	w.Show(img)
	b.expect(canvasPixels, "2,1,10,20,30,255,40,0,0,255")
	w.Show(NewCanvas(1, 2, Area{Right: 1, Top: 1}, blue))
	b.expect(canvasPixels, "1,2,0,0,255,255,0,0,255,255")
	b.expect(`(r => r.height > 200 && r.bottom <= innerHeight && Math.round(r.height / r.width))(document.querySelector("canvas").getBoundingClientRect())`, "2")
}

func testText(t *testing.T, b *browser) {
	const text = `</title></script><b id="made">"é" & ${1} {{.}} \u0041</b>`
	w := openWindow(t, text, 0)
	w.Slider(text+"\n", 0, 2, 1)
	b.open(w.URL())
	b.expect("document.title", text)
	b.expect(`document.querySelector("h1").textContent`, text)
	b.expect(sliderTexts, text+"\n,1,1")
	b.expect(`document.querySelector("#made")`, "null")
}

func testMouse(t *testing.T, b *browser) {
	w := openWindow(t, "mouse", 0)
	w.Show(image.NewRGBA(image.Rect(0, 0, 30, 40)))
	b.open(w.URL())
	b.expect(`document.querySelector("canvas").height`, "40")
	for _, step := range []struct {
		event   string
		x, y    float64
		button  string
		buttons int
		want    Mouse
	}{
		{"mouseMoved", 0.25, 0.75, "none", 0, Mouse{X: 0.25, Y: 0.75}},
		{"mousePressed", 0.25, 0.75, "left", 1, Mouse{X: 0.25, Y: 0.75, Left: true}},
		{"mouseMoved", 0.5, 0.1, "left", 1, Mouse{X: 0.5, Y: 0.1, Left: true}},
		{"mouseMoved", 1.1, 0.2, "left", 1, Mouse{X: 1, Y: 0.2, Left: true}},
		{"mouseReleased", 1.1, 0.2, "left", 0, Mouse{X: 1, Y: 0.2}},
		{"mousePressed", 0.6, 0.4, "right", 2, Mouse{X: 0.6, Y: 0.4, Right: true}},
		{"mouseReleased", 0.6, 0.4, "right", 0, Mouse{X: 0.6, Y: 0.4}},
	} {
		b.mouse(step.event, "canvas", step.x, step.y, step.button, step.buttons)
		eventually(t, "after "+step.event+" the mouse", func() Mouse {
			m := w.Mouse()
			m.X, m.Y = math.Round(m.X*100)/100, math.Round(m.Y*100)/100
			return m
		}, step.want)
	}
}

func testSliders(t *testing.T, b *browser) {
	w := openWindow(t, "sliders", 0)
	first := w.Slider("first", 0, 1, 0.125)
	b.open(w.URL())
	b.expect(sliderTexts, "first,0.125,0.125")
	second := w.Slider("second", -300, 500, 400)
	b.expect(sliderTexts, "first,0.125,0.125,second,400,400")

	const input = "label:nth-child(2) input"
	b.mouse("mousePressed", input, 0.5, 0.5, "left", 1)
	eventually(t, "the middle, in tens,", func() float64 { return math.Round(second.Value() / 10) }, 10)
	b.mouse("mouseMoved", input, -0.1, 0.5, "left", 1)
	b.mouse("mouseReleased", input, -0.1, 0.5, "left", 0)
	eventually(t, "the left end", second.Value, -300)
	b.call("Input.dispatchKeyEvent", params{"type": "rawKeyDown", "key": "End", "windowsVirtualKeyCode": 35})
	eventually(t, "the right end", second.Value, 500)
	if first.Value() != 0.125 {
		t.Errorf("the other slider moved to %v", first.Value())
	}
	b.open(w.URL())
	b.expect(sliderTexts, "first,0.125,0.125,second,500,500")
}

func testRestart(t *testing.T, b *browser) {
	w := openWindow(t, "first run", 0)
	w.Slider("old", 0, 1, 1)
	b.open(w.URL())
	b.expect(sliderTexts, "old,1,1")
	check(t, w.Close())
	b.expect(`document.querySelector("p").textContent.includes("has stopped")`, "true")

	w = openWindow(t, "second run", portOf(w))
	w.Slider("new", 5, 9, 7)
	b.expect(sliderTexts, "new,7,7")
	b.expect(`document.title + document.querySelector("p").textContent`, "second run")

	// A hidden tab gets no animation frames, and so never sees that the program was away.
	b.evaluate(`window.wake = null; requestAnimationFrame = f => { wake = f }`)
	eventually(t, "the page's sleep", func() bool { return w.Show(&image.RGBA{}) && string(b.evaluate("wake !== null")) == "true" }, true)
	check(t, w.Close())
	openWindow(t, "third run", portOf(w)).Slider("newer", 0, 4, 3)
	b.evaluate("wake()")
	b.expect(sliderTexts, "newer,3,3")
}

func testAnotherSite(t *testing.T, b *browser) {
	w := openWindow(t, "private", 0)
	slider := w.Slider("level", 0, 1, 0)
	site := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(out, "<title>site</title>") }))
	defer site.Close()
	move := fmt.Sprintf(`fetch("%sslider", {method: "POST", mode: "no-cors", body: '{"Value": 1}'}).catch(() => {})`, w.URL())

	b.open(site.URL)
	b.expect("document.title", "site")
	b.evaluate(move)
	if slider.Value() != 0 {
		t.Error("another site moved the slider")
	}
	b.evaluate(fmt.Sprintf("location = %q", w.URL()))
	b.expect(`document.body.textContent.includes("refuses")`, "true")

	b.open(w.URL())
	b.expect("document.title", "private")
	b.evaluate(move)
	if slider.Value() != 1 {
		t.Error("the same request does nothing from the window's own page")
	}
}

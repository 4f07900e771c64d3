package view

import (
	"bufio"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// patience only ends a test that hangs.
const patience = 2 * time.Minute

// A browser is a headless Chromium with one tab. It is driven by the DevTools protocol over a pair of
// pipes, which takes so little code that kiln's users need not download a module for it.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	lastID   int
	session  string
}

type params map[string]any

func startBrowser(t *testing.T) *browser {
	t.Helper()
	home := t.TempDir()
	cmd := exec.Command(cmp.Or(os.Getenv("CHROMIUM"), "chromium"), "--headless", "--remote-debugging-pipe", "--user-data-dir="+home,
		"--window-size=800,700", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // Chromium does not start as root without it.
	}
	theirCommands, commands, err := os.Pipe()
	check(t, err)
	replies, theirReplies, err := os.Pipe()
	check(t, err)
	cmd.ExtraFiles = []*os.File{theirCommands, theirReplies}
	cmd.Env = append(os.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home)
	cmd.Stderr = t.Output() // Wait then also waits for Chromium's children, which hold the pipe.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; install Chromium, as make test does, or set CHROMIUM to its path", err)
	}
	t.Cleanup(func() {
		check(t, commands.Close()) // Chromium takes this as the order to quit.
		stuck := time.AfterFunc(patience, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
		defer stuck.Stop()
		_ = cmd.Wait()
		check(t, replies.Close())
	})
	check(t, theirCommands.Close())
	check(t, theirReplies.Close())
	check(t, replies.SetReadDeadline(time.Now().Add(3*patience)))

	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	tab := b.call("Target.createTarget", params{"url": "about:blank"}).TargetID
	b.session = b.call("Target.attachToTarget", params{"targetId": tab, "flatten": true}).SessionID
	return b
}

// A result has the members of any of the replies that the tests read.
type result struct {
	TargetID, SessionID string
	Result              struct{ Value json.RawMessage }
}

func (b *browser) call(method string, p params) result {
	b.t.Helper()
	b.lastID++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params"`
	}{b.lastID, b.session, method, p})
	check(b.t, err)
	_, err = b.commands.Write(append(command, 0))
	check(b.t, err)
	for {
		message, err := b.replies.ReadBytes(0)
		check(b.t, err)
		var reply struct {
			ID     int
			Result result
			Error  json.RawMessage
		}
		check(b.t, json.Unmarshal(message[:len(message)-1], &reply))
		if reply.Error != nil {
			b.t.Fatalf("%s: %s", method, reply.Error)
		}
		if reply.ID == b.lastID {
			return reply.Result
		}
	}
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.call("Page.navigate", params{"url": url})
}

// evaluate returns the value of a JavaScript expression as JSON, or nothing if it throws.
func (b *browser) evaluate(expression string) json.RawMessage {
	b.t.Helper()
	return b.call("Runtime.evaluate", params{"expression": expression, "returnByValue": true, "awaitPromise": true}).Result.Value
}

// expect waits for a JavaScript expression to give a string.
func (b *browser) expect(expression, want string) {
	b.t.Helper()
	eventually(b.t, expression, func() (got string) {
		_ = json.Unmarshal(b.evaluate("String("+expression+")"), &got) // The page may still be loading.
		return got
	}, want)
}

// mouse sends real input at a place given as shares of an element's width and height.
// Buttons has a bit for each button that is down after the event.
func (b *browser) mouse(event, selector string, x, y float64, button string, buttons int) {
	b.t.Helper()
	var box struct{ X, Y, Width, Height float64 }
	check(b.t, json.Unmarshal(b.evaluate("document.querySelector('"+selector+"').getBoundingClientRect().toJSON()"), &box))
	b.call("Input.dispatchMouseEvent", params{
		"type": event, "x": box.X + x*box.Width, "y": box.Y + y*box.Height, "button": button, "buttons": buttons, "clickCount": 1,
	})
}

func eventually[T comparable](t *testing.T, what string, get func() T, want T) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for got := get(); got != want; got = get() {
		if time.Now().After(deadline) {
			t.Fatalf("%s is %+v, want %+v", what, got, want)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

package view

import (
	"embed"
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// The page is the same for every window. Titles and labels reach it as JSON, and it shows them as text.
//
//go:embed page
var page embed.FS

const (
	contentPolicy = "default-src 'self'; frame-ancestors 'none'"
	maxInputBytes = 1 << 10
)

func (w *Window) handler() http.Handler {
	routes := http.NewServeMux()
	for route, file := range map[string]string{"/{$}": "window.html", "/window.js": "window.js", "/window.css": "window.css"} {
		routes.HandleFunc("GET "+route, func(out http.ResponseWriter, r *http.Request) { http.ServeFileFS(out, r, page, "page/"+file) })
	}
	routes.HandleFunc("GET /frame", w.serveFrame)
	routes.Handle("POST /mouse", input(func(m Mouse) error {
		w.moveMouse(m)
		return nil
	}))
	routes.Handle("POST /slider", input(func(move sliderMove) error { return w.moveSlider(move.Index, move.Value) }))

	port := strconv.Itoa(w.listener.Addr().(*net.TCPAddr).Port)
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Content-Security-Policy", contentPolicy)
		out.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		out.Header().Set("X-Content-Type-Options", "nosniff")
		out.Header().Set("Cache-Control", "no-store")
		if !isOwnHost(r.Host, port) || !isOwnOrigin(r) {
			http.Error(out, "This window refuses other host names and other sites. Type its address into the browser: "+w.URL(), http.StatusForbidden)
			return
		}
		routes.ServeHTTP(out, r)
	})
}

// isOwnHost keeps out a site that has pointed its own name at 127.0.0.1, and so counts as the same origin.
func isOwnHost(host, port string) bool {
	name, hostPort, hasPort := strings.Cut(host, ":")
	return (name == "127.0.0.1" || name == "localhost") && (hostPort == port || !hasPort && port == "80")
}

// isOwnOrigin is stricter than http.CrossOriginProtection, which lets every GET through.
func isOwnOrigin(r *http.Request) bool {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	return (origin == "" || origin == "http://"+r.Host) && (site == "" || site == "same-origin" || site == "none")
}

// A frame is sent as this, in one line of JSON, followed by the bytes of its pixels.
// On loopback, compressing them would take longer than sending them.
type frameHeader struct {
	Version       int
	Run, Title    string
	Width, Height int
	Sliders       []sliderState
}

// serveFrame answers as soon as the window differs from the version that the page has seen.
func (w *Window) serveFrame(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	version, changed := w.version, w.changed
	w.mu.Unlock()
	if query := r.URL.Query(); query.Get("run") == w.run && query.Get("seen") == strconv.Itoa(version) {
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}

	w.mu.Lock()
	picture := w.picture
	header := frameHeader{w.version, w.run, w.title, picture.Rect.Dx(), picture.Rect.Dy(), slices.Clone(w.sliders)}
	w.mu.Unlock()
	out.Header().Set("Content-Type", "application/octet-stream")
	// A write fails only if the page has gone, and then there is nobody to tell.
	_ = json.NewEncoder(out).Encode(header)
	_, _ = out.Write(picture.Pix)
}

type sliderMove struct {
	Index int
	Value float64
}

// input hands the JSON that the page posts to apply.
func input[T any](apply func(T) error) http.HandlerFunc {
	return func(out http.ResponseWriter, r *http.Request) {
		var message T
		err := json.NewDecoder(http.MaxBytesReader(out, r.Body, maxInputBytes)).Decode(&message)
		if err == nil {
			err = apply(message)
		}
		if err != nil {
			http.Error(out, err.Error(), http.StatusBadRequest)
		}
	}
}

// Package console holds the web console: plain ES modules, CSS and SVG that use only the public API.
//
// Other pages of the same server may use base.css, and import the modules that show no page.
package console

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"path"
)

// Policy is the Content-Security-Policy of a page. It allows only this server's
// files, and no way of turning text into markup or script.
const Policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Page is the name of the console's one page.
const Page = "index.html"

//go:embed assets
var assets embed.FS

// mediaTypes does not come from package mime, whose answers depend on the host.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// A File is one of the console's.
type File struct {
	Data      []byte
	MediaType string
	// ETag changes with Data.
	ETag string
}

// Find returns the file with a name such as dom.js.
func Find(name string) (File, bool) {
	data, err := assets.ReadFile("assets/" + name)
	if err != nil {
		return File{}, false
	}
	sum := sha256.Sum256(data)
	return File{data, mediaTypes[path.Ext(name)], fmt.Sprintf(`"%x"`, sum[:12])}, true
}

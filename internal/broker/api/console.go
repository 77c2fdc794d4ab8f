package api

import (
	"net/http"
	"strings"

	"github.com/hark/hark/internal/broker/console"
)

func consoleRoutes() []route {
	return append(overviewRoutes(), []route{
		{path: "GET /", name: "index", summary: "The console", access: anyone, gives: content{"text/html": ""}, handle: consolePage},
		{
			path: "GET /console/{file}", name: "consoleFile", summary: "A script, style sheet or image of the console", access: anyone,
			gives: content{"text/javascript": "", "text/css": "", "image/svg+xml": ""}, handle: consoleFile,
		},
	}...)
}

func consolePage(c *call) error { return c.sendConsole(console.Page) }

func consoleFile(c *call) error {
	name := c.request.PathValue("file")
	if name == console.Page {
		return refuse(http.StatusNotFound, "the console is at /")
	}
	return c.sendConsole(name)
}

func (c *call) sendConsole(name string) error {
	file, found := console.Find(name)
	if !found {
		return refuse(http.StatusNotFound, "the console has no file %.100q", name)
	}
	header := c.writer.Header()
	header.Set("Content-Security-Policy", console.Policy)
	header.Set("Referrer-Policy", "no-referrer")
	// The browser asks each time, so that it never mixes the modules of two versions.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", file.ETag)
	if strings.Contains(c.request.Header.Get("If-None-Match"), file.ETag) {
		c.begin(http.StatusNotModified, file.MediaType)
		return nil
	}
	return c.send(http.StatusOK, file.MediaType, file.Data)
}

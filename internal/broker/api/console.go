package api

import (
	_ "embed"
	"net/http"
)

func consoleRoutes() []route {
	return []route{{path: "GET /", name: "index", summary: "The front page", access: anyone, gives: content{"text/html": ""}, handle: index}}
}

//go:embed index.html
var indexPage []byte

func index(c *call) error {
	c.writer.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	return c.send(http.StatusOK, "text/html; charset=utf-8", indexPage)
}

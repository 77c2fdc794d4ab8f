package client

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestPlainHTTPToATLSServerIsExplained(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	c, err := New(Options{Server: strings.Replace(server.URL, "https", "http", 1)})
	if err != nil {
		t.Fatal(err)
	}
	if err := c.JSON(t.Context(), Request{Method: http.MethodGet, Path: "/"}, nil, nil); err == nil || !strings.Contains(err.Error(), "https://") {
		t.Errorf("got %v", err)
	}
}

package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"
)

const maxProblemBytes = 1 << 20

// A Problem is a server's refusal.
type Problem struct {
	Status int    `json:"-"`
	Detail string `json:"detail"`
	// Line and Column are 0 unless the server names them.
	Line   int `json:"line"`
	Column int `json:"column"`
	// RetryAfter is 0 unless the server asks for another try.
	RetryAfter time.Duration `json:"-"`
	// Body is the answer as it came, for its other members.
	Body []byte `json:"-"`
}

func (p *Problem) Error() string {
	if p.Status == http.StatusUnauthorized {
		return p.Detail + "; set HARK_TOKEN, or give --token"
	}
	return p.Detail
}

func problemOf(response *http.Response) *Problem {
	p := &Problem{Status: response.StatusCode}
	// A proxy's answer, or one that broke off, still has its status to show.
	p.Body, _ = io.ReadAll(io.LimitReader(response.Body, maxProblemBytes))
	_ = json.Unmarshal(p.Body, p)
	// A TLS listener of Go's or nginx's says so in words.
	if p.Detail == "" && p.Status == http.StatusBadRequest && response.TLS == nil && bytes.Contains(p.Body, []byte("HTTPS")) {
		p.Detail = "the server speaks TLS; start its URL with https://, in --server or HARK_SERVER"
	}
	p.Detail = cmp.Or(p.Detail, "the server answered "+response.Status)
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16); err == nil {
		p.RetryAfter = time.Duration(seconds) * time.Second
	}
	return p
}

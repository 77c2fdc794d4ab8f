package main

import (
	"bufio"
	"net"
	"net/http"
	"time"
)

// A connection is an http.RoundTripper for one goroutine and one server. The load shares the
// server's cores, and http.Transport would hand each request through two more goroutines.
type connection struct {
	socket   net.Conn
	buffered *bufio.ReadWriter
}

func dial(address string) (*connection, error) {
	socket, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	return &connection{socket, bufio.NewReadWriter(bufio.NewReader(socket), bufio.NewWriter(socket))}, nil
}

// RoundTrip needs the last response's body to have been read.
func (c *connection) RoundTrip(request *http.Request) (*http.Response, error) {
	err := c.socket.SetDeadline(time.Now().Add(brokerPatience))
	if err == nil {
		err = request.Write(c.buffered)
	}
	if err == nil {
		err = c.buffered.Flush()
	}
	if err != nil {
		return nil, err
	}
	return http.ReadResponse(c.buffered.Reader, request)
}

// Package remote reaches costly functions outside the process, for Engine.SetRemoteFunction.
// It is apart from package hark so that a program that needs none links no HTTP code.
package remote

import (
	"fmt"
	"os"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/costly/function/transport"
)

// HTTP posts each request to a URL.
func HTTP(url string) (hark.Transport, error) { return transport.HTTP(url) }

// Exec sends each request as a line to a child process, and reads a line back. No shell is
// involved. Children start as they are needed, up to the function's limit, and stay until the
// engine closes. What they write to standard error goes to the program's own.
func Exec(program string, arguments ...string) (hark.Transport, error) {
	return transport.Exec(append([]string{program}, arguments...), transport.ExecOptions{
		Stderr: func(line string) { fmt.Fprintf(os.Stderr, "%s: %s\n", program, line) },
	})
}

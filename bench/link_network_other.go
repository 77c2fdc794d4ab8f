//go:build !linux

package main

import (
	"errors"
	"syscall"
)

var errNeedsLinux = errors.New("this benchmark needs Linux's network namespaces")

func newHost(string) (*host, error)                      { return nil, errNeedsLinux }
func (*host) inside(func() error) error                  { return errNeedsLinux }
func setCongestionControl(syscall.RawConn, string) error { return errNeedsLinux }

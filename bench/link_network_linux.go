package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	tunnelName      = "tun0"
	threadNamespace = "/proc/thread-self/ns/net"
)

// newHost makes a network namespace with a TUN device at address. The
// namespace has no name, so it cannot clash with another, and the kernel
// removes it with the last descriptor, even if the benchmark is killed.
func newHost(address string) (*host, error) {
	h := &host{address: address}
	err := onOwnThread(func() (err error) {
		if err = unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("cannot make a network namespace, which takes root: %w", err)
		}
		if h.namespace, err = os.Open(threadNamespace); err != nil {
			return err
		}
		if h.tunnel, err = openTunnel(); err != nil {
			return fmt.Errorf("cannot make a TUN device: %w", err)
		}
		return configureDevices(address)
	})
	if err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

// inside runs work in the host's namespace. Sockets and processes that work
// makes stay there, but not those of goroutines that it starts.
func (h *host) inside(work func() error) error {
	return onOwnThread(func() error {
		if err := unix.Setns(int(h.namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			return err
		}
		return work()
	})
}

// onOwnThread lets work change its thread's namespace. A thread that cannot
// come back stays locked, and so ends. Ending it always would kill processes
// that work started with a parent-death signal.
func onOwnThread(work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := os.Open(threadNamespace)
		if err == nil {
			if err = work(); unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) == nil {
				runtime.UnlockOSThread()
			}
			_ = home.Close()
		}
		done <- err
	}()
	return <-done
}

func openTunnel() (*os.File, error) {
	request, err := unix.NewIfreq(tunnelName)
	if err != nil {
		return nil, err
	}
	descriptor, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	if err := unix.IoctlIfreq(descriptor, unix.TUNSETIFF, request); err != nil {
		return nil, errors.Join(err, unix.Close(descriptor))
	}
	return os.NewFile(uintptr(descriptor), tunnelName), nil
}

func configureDevices(address string) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	set := func(device string, setting uint, fill func(*unix.Ifreq) error) error {
		request, err := unix.NewIfreq(device)
		if err != nil {
			return err
		}
		if err := fill(request); err != nil {
			return err
		}
		return unix.IoctlIfreq(socket, setting, request)
	}
	up := func(r *unix.Ifreq) error { r.SetUint16(unix.IFF_UP); return nil }
	return errors.Join(
		set(tunnelName, unix.SIOCSIFADDR, func(r *unix.Ifreq) error { return r.SetInet4Addr(net.ParseIP(address).To4()) }),
		set(tunnelName, unix.SIOCSIFNETMASK, func(r *unix.Ifreq) error { return r.SetInet4Addr(net.CIDRMask(24, 32)) }),
		set(tunnelName, unix.SIOCSIFFLAGS, up),
		set("lo", unix.SIOCSIFFLAGS, up),
		unix.Close(socket),
	)
}

func setCongestionControl(socket syscall.RawConn, algorithm string) (err error) {
	controlErr := socket.Control(func(descriptor uintptr) {
		err = unix.SetsockoptString(int(descriptor), unix.IPPROTO_TCP, unix.TCP_CONGESTION, algorithm)
	})
	if err = errors.Join(controlErr, err); err != nil {
		return fmt.Errorf("the kernel does not offer %s: %w", algorithm, err)
	}
	return nil
}

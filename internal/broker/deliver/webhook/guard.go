package webhook

import (
	"fmt"
	"net/netip"
	"slices"
	"syscall"

	"code.dny.dev/ssrf"
)

// A guard keeps webhooks to public addresses, and to the networks that it lists.
type guard []netip.Prefix

var public = ssrf.New()

func (g guard) check(address netip.Addr) error {
	address = address.Unmap().WithZone("")
	if slices.ContainsFunc(g, func(network netip.Prefix) bool { return network.Contains(address) }) || public.SafeAddr(address) == nil {
		return nil
	}
	return fmt.Errorf("%s is not a public address, and --allow-webhook does not list it", address)
}

// control sees the address that a name has resolved to, right before each connection. So DNS cannot change its mind in between.
func (g guard) control(_, address string, _ syscall.RawConn) error {
	resolved, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return g.check(resolved.Addr())
}

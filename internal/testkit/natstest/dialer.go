package natstest

import "net"

// A Dialer is a function as a nats.CustomDialer.
type Dialer func(network, address string) (net.Conn, error)

// Dial calls the function.
func (d Dialer) Dial(network, address string) (net.Conn, error) { return d(network, address) }

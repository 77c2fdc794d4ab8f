package lossy

import (
	"net"
	"testing"
	"time"
)

func TestRelayDelaysTampersAndCuts(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	target, err := net.ListenPacket("udp", "127.0.0.1:0")
	check(err)
	defer func() { _ = target.Close() }()
	const delay = 20 * time.Millisecond
	relay, err := Start(Config{Target: target.LocalAddr().String(), Path: Path{Delay: delay}, Tamper: func(datagram []byte) [][]byte {
		return [][]byte{append(datagram, '!')}
	}})
	check(err)
	defer relay.Close()
	client, err := net.Dial("udp", relay.Address())
	check(err)
	defer func() { _ = client.Close() }()

	buffer := make([]byte, 100)
	// echo returns what comes back for a word, or "" if nothing reaches the target in time.
	echo := func(word string, wait time.Duration) string {
		_, err := client.Write([]byte(word))
		check(err)
		check(target.SetDeadline(time.Now().Add(wait)))
		size, from, err := target.ReadFrom(buffer)
		if err != nil {
			return ""
		}
		_, err = target.WriteTo(buffer[:size], from)
		check(err)
		check(client.SetReadDeadline(time.Now().Add(wait)))
		size, err = client.Read(buffer)
		check(err)
		return string(buffer[:size])
	}

	start := time.Now()
	if got := echo("one", time.Minute); got != "one!" || time.Since(start) < 2*delay {
		t.Errorf("got %q after %v", got, time.Since(start))
	}
	relay.Cut()
	if got := echo("two", 5*delay); got != "" {
		t.Errorf("got %q over a cut", got)
	}
	relay.Heal()
	if got := echo("two", time.Minute); got != "two!" {
		t.Errorf("got %q once healed", got)
	}
	relay.SetPath(Path{Loss: 1})
	if got := echo("two", 5*delay); got != "" {
		t.Errorf("got %q through total loss", got)
	}
}

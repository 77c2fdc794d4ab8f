// Package mqtttest runs Mosquitto on loopback, for tests.
package mqtttest

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/hark/hark/internal/testkit"
)

// A Server keeps its address and its files when it is killed and started again.
type Server struct {
	Address string

	t               testing.TB
	program, folder string
	command         *exec.Cmd
}

// Program finds one of Mosquitto's, or skips the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	// Debian has the server outside most users' PATH.
	return testkit.Program(t, name, "/usr/sbin/"+name)
}

// New starts one with more lines of configuration. It ends with the test.
func New(t testing.TB, lines ...string) *Server {
	m := &Server{t: t, program: Program(t, "mosquitto"), folder: t.TempDir()}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(m.t, err)
	m.Address = listener.Addr().String()
	me, err := user.Current()
	testkit.Check(m.t, cmp.Or(err, listener.Close()))
	config := fmt.Sprintf("user %s\npersistence_location %s/\nmax_queued_messages 100000\nallow_anonymous true\nset_tcp_nodelay true\nlistener %d 127.0.0.1\n%s\n",
		me.Username, m.folder, listener.Addr().(*net.TCPAddr).Port, strings.Join(lines, "\n"))
	testkit.Check(m.t, os.WriteFile(filepath.Join(m.folder, "config"), []byte(config), 0o600))
	t.Cleanup(m.Kill)
	m.Start()
	return m
}

// Start starts one that was killed, and waits until its own log says that it listens.
func (m *Server) Start() {
	log, err := os.Create(filepath.Join(m.folder, "log"))
	testkit.Check(m.t, err)
	command := exec.Command(m.program, "-c", filepath.Join(m.folder, "config"))
	command.Stderr = log
	testkit.Check(m.t, cmp.Or(command.Start(), log.Close()))
	m.command = command
	testkit.Eventually(m.t, "Mosquitto to run", func() bool {
		said := string(testkit.Must(os.ReadFile(log.Name()))(m.t))
		running := strings.Contains(said, " running\n")
		if !running && strings.Contains(said, "Error") {
			m.t.Fatalf("Mosquitto does not start:\n%s", said)
		}
		return running
	})
}

// Kill is kill -9.
func (m *Server) Kill() { m.end(os.Kill) }

// Interrupt also cuts every connection, but lets one with persistence save what it has acknowledged.
func (m *Server) Interrupt() { m.end(os.Interrupt) }

func (m *Server) end(signal os.Signal) {
	if m.command != nil {
		// It may end with an error.
		_, _ = m.command.Process.Signal(signal), m.command.Wait()
		m.command = nil
	}
}

// A Client is a plain one, which shares no code with hark's.
type Client struct {
	m      *Server
	id     string
	client *paho.Client

	mutex    sync.Mutex
	received []*paho.Publish
}

// Client connects with a persistent session, and subscribes at QoS 2, so that a message keeps its own.
func (m *Server) Client(id string, filters ...string) *Client {
	c := &Client{m: m, id: id}
	c.Connect()
	for _, filter := range filters {
		_, err := c.client.Subscribe(m.t.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: filter, QoS: 2}}})
		testkit.Check(m.t, err)
	}
	return c
}

// Connect connects again after Mosquitto was killed.
func (c *Client) Connect() {
	socket, err := net.Dial("tcp", c.m.Address)
	testkit.Check(c.m.t, err)
	c.m.t.Cleanup(func() { _ = socket.Close() })
	c.client = paho.NewClient(paho.ClientConfig{
		Conn: packets.NewThreadSafeConn(socket), PacketTimeout: testkit.Patience,
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
			c.mutex.Lock()
			defer c.mutex.Unlock()
			c.received = append(c.received, r.Packet)
			return true, nil
		}},
	})
	_, err = c.client.Connect(c.m.t.Context(), &paho.Connect{ClientID: c.id, Properties: &paho.ConnectProperties{SessionExpiryInterval: new(uint32(3600))}})
	testkit.Check(c.m.t, err)
}

// Send returns once Mosquitto has a message of QoS 1.
func (c *Client) Send(message *paho.Publish) {
	c.m.t.Helper()
	_, err := c.client.Publish(c.m.t.Context(), message)
	testkit.Check(c.m.t, err)
}

// Publish is Send at QoS 1.
func (c *Client) Publish(topic, payload string) {
	c.m.t.Helper()
	c.Send(&paho.Publish{Topic: topic, QoS: 1, Payload: []byte(payload)})
}

// Await returns all that has come, once that is at least so many.
func (c *Client) Await(count int) (received []*paho.Publish) {
	c.m.t.Helper()
	testkit.Eventually(c.m.t, fmt.Sprint(count, " messages"), func() bool {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		received = slices.Clone(c.received)
		return len(received) >= count
	})
	return received
}

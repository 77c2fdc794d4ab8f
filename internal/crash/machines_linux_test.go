package crash

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hark/hark/internal/child"
	"github.com/hark/hark/internal/localcluster"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/process"
)

const adminSecret = "the-secret-of-the-admin-in-this-test"

// machines are three NATS servers and three nodes, each on a host of its own.
type machines struct {
	t       *testing.T
	servers []*natsServer
	nodes   []*node
	natsURL string
}

type natsServer struct {
	*host
	t       *testing.T
	config  string
	command *exec.Cmd
}

type node struct {
	*host
	t      *testing.T
	data   string
	flags  []string
	server *process.Server
}

func newMachines(t *testing.T, flags ...string) *machines {
	m, folder := &machines{t: t}, t.TempDir()
	var all []localcluster.Addresses
	var urls []string
	for i := range 3 {
		h := newHost(t, 1+i)
		m.servers, urls = append(m.servers, &natsServer{host: h, t: t}), append(urls, "nats://"+h.address+":4222")
		all = append(all, localcluster.Addresses{Client: h.address + ":4222", Route: h.address + ":6222", Monitor: h.address + ":8222"})
	}
	m.natsURL = strings.Join(urls, ",")
	token := filepath.Join(folder, "token")
	testkit.Check(t, os.WriteFile(token, []byte(adminSecret), 0o600))
	for i, s := range m.servers {
		s.config = testkit.Must(localcluster.WriteNATSConfig(filepath.Join(folder, fmt.Sprint("nats", i)), i, all))(t)
		t.Cleanup(s.kill)
	}
	for i := range 3 {
		n := &node{host: newHost(t, 11+i), t: t, data: filepath.Join(folder, fmt.Sprint("node", i))}
		n.flags = append([]string{"--listen", n.address + ":7070", "--nats", m.natsURL, "--admin-token-file", token, "--node-name", fmt.Sprint("node", i)}, flags...)
		m.nodes = append(m.nodes, n)
		n.start()
		t.Cleanup(n.kill)
	}
	// Machines come up in any order, and this is the harder one.
	for _, s := range m.servers {
		s.start()
	}
	m.awaitNodes()
	return m
}

func (m *machines) awaitNodes() {
	ctx, cancel := context.WithTimeout(m.t.Context(), 2*patience)
	defer cancel()
	for _, n := range m.nodes {
		testkit.Must(n.server.Await(ctx))(m.t)
	}
}

// client sends each request to a node that is picked at random, though it may be frozen or cut off.
func (m *machines) client() *site {
	s := &site{t: m.t, http: http.Client{Transport: m}}
	s.url.Store(new("http://any"))
	return s
}

var nodeTransport = &http.Transport{MaxIdleConnsPerHost: 64}

func (m *machines) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if r.URL.Host == "any" {
		r.URL.Host = m.nodes[rand.IntN(len(m.nodes))].address + ":7070"
		// Publishers and readers give up on a node that hangs. An edit has no key, so it could then count twice.
		if r.Method == http.MethodGet || r.Method == http.MethodPost {
			ctx, cancel := context.WithCancel(r.Context())
			defer time.AfterFunc(500*time.Millisecond+rand.N(time.Second), cancel).Stop()
			r = r.WithContext(ctx)
		}
	}
	r.Header.Set("Authorization", "Bearer "+adminSecret)
	return nodeTransport.RoundTrip(r)
}

// clientOf asks only one node.
func (m *machines) clientOf(n *node) *site {
	s := m.client()
	s.url.Store(new("http://" + n.address + ":7070"))
	return s
}

func (s *natsServer) start() {
	s.command = exec.Command(binary, localcluster.NATSCommand, "-c", s.config)
	child.Bind(s.command)
	testkit.Check(s.t, s.within(s.command.Start))
}

func (s *natsServer) kill() {
	if s.command != nil {
		testkit.Check(s.t, s.command.Process.Kill())
		if err := s.command.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
			s.t.Errorf("a NATS server had ended: %v", err)
		}
		s.command = nil
	}
}

func (n *node) start() {
	testkit.Check(n.t, n.within(func() (err error) {
		n.server, err = process.Start(binary, n.data, n.flags...)
		return err
	}))
}

func (n *node) kill() {
	if server := n.server; server != nil {
		n.server = nil
		testkit.Check(n.t, server.Kill())
		for line := range strings.Lines(server.Complaints()) {
			if strings.Contains(line, `"level":"ERROR"`) {
				n.t.Errorf("a node said: %s", line)
			}
		}
	}
}

// freeze stops a process until thaw is called.
func freeze(t *testing.T, pid int) (thaw func()) {
	testkit.Check(t, syscall.Kill(pid, syscall.SIGSTOP))
	return func() { testkit.Check(t, syscall.Kill(pid, syscall.SIGCONT)) }
}

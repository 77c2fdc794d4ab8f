// Package localcluster runs three NATS servers and some nodes on loopback, each as a process of its own.
package localcluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	natsServers = 3
	// MaxNodes bounds Options.Nodes.
	MaxNodes  = 16
	startTime = 2 * time.Minute
)

// Options say what to run.
type Options struct {
	// Hark is this program. NATSServer is a nats-server program, or "" for the one in hark.
	Hark, NATSServer string
	// Dir gets a folder for each process.
	Dir   string
	Nodes int
	// Port is the first node's, and the others follow. With 0 they take free ones.
	Port int
	// Flags go to each hark serve.
	Flags []string
	// Rest is how long a process that has ended stays away.
	Rest time.Duration
	// Say tells of processes that end and start again.
	Say func(format string, values ...any)
}

// A Cluster is running.
type Cluster struct {
	NATS, Nodes []*Process
}

// Start returns once every node is ready.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	if options.Nodes < 1 || options.Nodes > MaxNodes {
		return nil, fmt.Errorf("a local cluster has from 1 to %d nodes", MaxNodes)
	}
	if options.Dir, err = filepath.Abs(options.Dir); err != nil {
		return nil, err
	}
	c := new(Cluster)
	if err := c.plan(&options); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	for _, p := range c.All() {
		if err == nil {
			err = p.supervise(options.Rest, options.Say)
		}
		if err == nil && slices.Contains(c.NATS, p) {
			err = c.await(ctx, p, isListening)
		}
	}
	for _, p := range c.Nodes {
		if err == nil {
			err = c.await(ctx, p, isReady)
		}
	}
	if err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// All returns the NATS servers, and then the nodes.
func (c *Cluster) All() []*Process { return slices.Concat(c.NATS, c.Nodes) }

func (c *Cluster) plan(o *Options) error {
	wanted := make([]int, 3*natsServers+o.Nodes)
	for i := 0; i < o.Nodes && o.Port > 0; i++ {
		wanted[i] = o.Port + i
	}
	free, err := reserve(wanted)
	if err != nil {
		return err
	}
	var all []Addresses
	var urls, monitors []string
	for ports := range slices.Chunk(free[o.Nodes:], 3) {
		all, urls, monitors = append(all, Addresses{ports[0], ports[1], ports[2]}), append(urls, "nats://"+ports[0]), append(monitors, "http://"+ports[2])
	}
	for i := range all {
		p := newProcess(o.Dir, "nats-"+strconv.Itoa(i+1), urls[i])
		config, err := WriteNATSConfig(p.folder, i, all)
		if err != nil {
			return err
		}
		if p.command = []string{o.NATSServer, "-c", config}; o.NATSServer == "" {
			p.command = []string{o.Hark, NATSCommand, "-c", config}
		}
		c.NATS = append(c.NATS, p)
	}
	for i, address := range free[:o.Nodes] {
		p := newProcess(o.Dir, "node-"+strconv.Itoa(i+1), "http://"+address)
		p.command = append([]string{
			o.Hark, "serve", "--listen", address, "--data", p.folder, "--node-name", p.Name,
			"--nats", strings.Join(urls, ","), "--nats-replicas", strconv.Itoa(natsServers), "--nats-monitor", strings.Join(monitors, ","),
		}, o.Flags...)
		c.Nodes = append(c.Nodes, p)
	}
	return nil
}

// reserve returns addresses on loopback that were all free a moment ago. A port of 0 stands for any.
func reserve(ports []int) (addresses []string, err error) {
	for _, port := range ports {
		listener, failure := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
		if failure != nil {
			return nil, fmt.Errorf("%w; --port picks others", failure)
		}
		defer func() { err = errors.Join(err, listener.Close()) }()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

func (c *Cluster) await(ctx context.Context, p *Process, isUp func(context.Context, string) bool) error {
	for !isUp(ctx, p.URL) {
		for _, other := range c.All() {
			if other.ends.Load() > 0 {
				return fmt.Errorf("%s ended at its start: %s", other.Name, other.lastWords())
			}
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready (%w): %s", p.Name, context.Cause(ctx), p.lastWords())
		}
	}
	return nil
}

func isListening(ctx context.Context, url string) bool {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(url, "nats://"))
	return err == nil && connection.Close() == nil
}

func isReady(ctx context.Context, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/readyz", nil)
	if err != nil {
		return false
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// Stop ends the nodes, and then the servers that they need for a clean stop.
func (c *Cluster) Stop() {
	for _, group := range [][]*Process{c.Nodes, c.NATS} {
		var stopping sync.WaitGroup
		for _, p := range group {
			stopping.Go(p.stop)
		}
		stopping.Wait()
	}
}

package crash

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/hark/hark/internal/testkit"
)

const namespaceVariable = "CRASH_TEST_IN_NAMESPACE"

// inNamespaces reports whether the test is in namespaces of its own. If not, it has run it again there.
func inNamespaces(t *testing.T, kinds uintptr) bool {
	if os.Getenv(namespaceVariable) != "" {
		return true
	}
	command := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") || f.Name == "test.timeout" {
			command.Args = append(command.Args, "-"+f.Name+"="+f.Value.String())
		}
	})
	command.Env = append(os.Environ(), namespaceVariable+"=1", binaryVariable+"="+binary)
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | kinds, Pdeathsig: syscall.SIGKILL,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := command.CombinedOutput()
	switch unable := command.Process == nil || strings.Contains(string(out), "--- SKIP"); {
	case unable && os.Getenv("HARK_TEST_ALL") == "":
		t.Skipf("this machine gives no such namespaces: %v\n%s", err, out)
	case unable || err != nil:
		t.Errorf("%v\n%s", err, out)
	default:
		t.Logf("%s", out)
	}
	return false
}

// hubAddress is the test's own. It routes between the hosts, and reaches each whatever is cut.
const hubAddress = "10.77.0.1"

func ip(arguments string) error {
	if out, err := exec.Command("ip", strings.Fields(arguments)...).CombinedOutput(); err != nil {
		return fmt.Errorf("ip %s: %w: %s", arguments, err, out)
	}
	return nil
}

// becomeHub sets up the test's own network namespace.
func becomeHub(t *testing.T) {
	if err := ip("link set lo up"); err != nil {
		t.Skip(err)
	}
	testkit.Check(t, ip("address add "+hubAddress+"/32 dev lo"))
	testkit.Check(t, os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0o600))
}

// A host is a network namespace, which one thread holds open.
type host struct {
	address string
	jobs    chan func()
}

func newHost(t *testing.T, number int) *host {
	h := &host{fmt.Sprintf("10.77.%d.2", number), make(chan func())}
	t.Cleanup(func() { close(h.jobs) })
	go func() {
		runtime.LockOSThread()
		for job := range h.jobs {
			job()
		}
	}()
	var thread int
	testkit.Check(t, h.within(func() error {
		thread = syscall.Gettid()
		return syscall.Unshare(syscall.CLONE_NEWNET)
	}))
	device, gateway := fmt.Sprint("host", number), fmt.Sprintf("10.77.%d.1", number)
	for _, command := range []string{fmt.Sprint("link add ", device, " type veth peer name eth0 netns ", thread), "address add " + gateway + "/24 dev " + device, "link set " + device + " up"} {
		testkit.Check(t, ip(command))
	}
	for _, command := range []string{"link set lo up", "address add " + h.address + "/24 dev eth0", "link set eth0 up", "route add default via " + gateway} {
		testkit.Check(t, h.within(func() error { return ip(command) }))
	}
	return h
}

// within runs a job whose child processes are on the host.
func (h *host) within(job func() error) error {
	done := make(chan error)
	h.jobs <- func() { done <- job() }
	return <-done
}

// cut drops all packets between two hosts without a word, until heal is called.
func cut(t *testing.T, a, b *host) (heal func()) {
	each := func(verb string) {
		testkit.Check(t, ip(fmt.Sprintf("rule %s from %s to %s blackhole", verb, a.address, b.address)))
		testkit.Check(t, ip(fmt.Sprintf("rule %s from %s to %s blackhole", verb, b.address, a.address)))
	}
	each("add")
	return func() { each("delete") }
}

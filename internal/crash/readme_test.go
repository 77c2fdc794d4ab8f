package crash

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit"
)

func TestTheCurlLinesOfTheReadme(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	var lines string
	if block := regexp.MustCompile("(?s)```sh\n(curl -X PUT localhost:7070.*?)\n```").FindSubmatch(testkit.Must(os.ReadFile("../../README.md"))(t)); block != nil {
		lines = string(block[1])
	}
	if strings.Count(lines, "\n") != 2 {
		t.Fatalf("these are not three lines:\n%s", lines)
	}
	s := newSite(t).start()
	address := *s.url.Load()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var commands []*exec.Cmd
	for line := range strings.Lines(lines) {
		if !strings.HasPrefix(line, "curl ") || strings.Count(line, "localhost:7070/") != 1 {
			t.Fatalf("this is no call of a local server: %s", line)
		}
		command := exec.CommandContext(ctx, "sh", "-c", "exec "+strings.Replace(line, ":7070", address[strings.LastIndex(address, ":"):], 1))
		// No proxy and no .curlrc of the user's applies.
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "CURL_HOME=" + t.TempDir(), "HOME=" + t.TempDir()}
		commands = append(commands, command)
	}
	for i, want := range []string{`"outcome":"created"`, `{"accepted":1,"last_seq":1}`} {
		if got := string(testkit.Must(commands[i].Output())(t)); !strings.Contains(got, want) {
			t.Fatalf("line %d printed %s; want %s", i+1, got, want)
		}
	}
	events := stream{lines: bufio.NewReader(testkit.Must(commands[2].StdoutPipe())(t))}
	testkit.Check(t, commands[2].Start())
	n, err := events.next()
	cancel()
	if ended := commands[2].Wait(); err != nil || ended == nil || n.Subscription != "cheap" || n.Seq != 1 || !strings.Contains(string(n.Event), "950") {
		t.Errorf("the stream gave %v, %v and ended with %v", n, err, ended)
	}
}

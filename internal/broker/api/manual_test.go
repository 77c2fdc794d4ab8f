package api

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit"
)

// TestTheManual runs each console block of docs/api.md, in order and against one server.
func TestTheManual(t *testing.T) {
	for _, program := range []string{"bash", "curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	r := plainRig(t)
	manual := strings.ReplaceAll(string(testkit.Must(os.ReadFile("../../../docs/api.md"))(t)), "localhost:7070", r.server.Listener.Addr().String())
	const separator = "<next>\n"
	var script strings.Builder
	var wanted []string
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		continues := false
		for line := range strings.Lines(block[1]) {
			command, starts := strings.CutPrefix(line, "$ ")
			if starts {
				script.WriteString("printf '" + separator + "'\n")
				wanted = append(wanted, "")
			}
			if starts || continues {
				// A stream has no end of its own.
				script.WriteString(strings.Replace(command, "curl -N", "curl --max-time 1 -N", 1))
			} else {
				wanted[len(wanted)-1] += line
			}
			continues = strings.HasSuffix(line, "\\\n")
		}
	}
	shell := exec.CommandContext(t.Context(), "bash", "-c", script.String())
	shell.Dir, shell.Env = t.TempDir(), append(os.Environ(), "no_proxy=*")
	printed := strings.Split(string(testkit.Must(shell.Output())(t)), separator)[1:]
	testkit.Equal(t, len(printed), strings.Count(manual, "\n$ "))
	for i, want := range wanted {
		like(t, printed[i], strings.TrimSpace(want))
	}
}

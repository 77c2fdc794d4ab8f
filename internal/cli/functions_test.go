package cli_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// answer doubles a number. For a text, such as "hang", it has no reply but that order.
func answer(request []byte) (reply, order string) {
	var call struct{ Args [1]any }
	if err := json.Unmarshal(request, &call); err != nil {
		return err.Error(), ""
	}
	if number, ok := call.Args[0].(float64); ok {
		return fmt.Sprintf(`{"result":%v}`, 2*number), ""
	}
	return "nonsense", fmt.Sprint(call.Args[0])
}

// double is the main function of a child process.
func double() {
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		reply, order := answer(requests.Bytes())
		switch order {
		case "crash":
			fmt.Fprintln(os.Stderr, "out of \x1b[31mmemory")
			os.Exit(3)
		case "linger":
			fmt.Fprintln(os.Stderr, os.Getpid())
			time.Sleep(time.Minute)
		case "hang":
			time.Sleep(time.Minute)
		}
		fmt.Println(reply)
	}
}

// serveDouble is double over HTTP.
func serveDouble(t *testing.T) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		switch reply, order := answer(request); order {
		case "crash":
			panic(http.ErrAbortHandler)
		case "hang":
			<-r.Context().Done()
		default:
			_, _ = io.WriteString(w, reply)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// expand replaces the variables in a file: expand http.hark.
func expand(script *testscript.TestScript, _ bool, args []string) {
	text := os.Expand(script.ReadFile(args[0]), script.Getenv)
	script.Check(os.WriteFile(script.MkAbs(args[0]), []byte(text), 0o600))
}

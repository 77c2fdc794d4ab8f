// Package crash tests the broker's promise on the real binary: through kill -9,
// stalled readers and a full disk, it loses nothing and repeats nothing. The soak is
//
//	go test ./internal/crash -run Kills -kills 200 -timeout 30m -v
//
// It also tests that a server levels off under churn, which is judged in a long run:
//
//	go test ./internal/crash -run LevelsOff -churn 20m -timeout 30m -v
package crash

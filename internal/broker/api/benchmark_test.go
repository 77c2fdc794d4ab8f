package api

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func BenchmarkPublish(b *testing.B) {
	for _, shape := range []struct{ events, connections int }{{1, 64}, {1000, 4}} {
		b.Run(fmt.Sprintf("events=%d/connections=%d", shape.events, shape.connections), func(b *testing.B) {
			r := plainRig(b)
			client := r.server.Client()
			client.Transport.(*http.Transport).MaxIdleConnsPerHost = shape.connections
			body := strings.Repeat(`{"rent":950,"size":72,"city":"Lyon"}`+"\n", shape.events)
			b.ReportAllocs()
			b.SetParallelism(max(1, shape.connections/runtime.GOMAXPROCS(0)))
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					response, err := client.Post(r.server.URL+"/v1/topics/listings/events", typeJSONLines, strings.NewReader(body))
					if err != nil {
						b.Error(err)
						return
					}
					if answer, _ := io.ReadAll(response.Body); response.Body.Close() != nil || response.StatusCode != http.StatusOK {
						b.Errorf("%s: %s", response.Status, answer)
					}
				}
			})
			b.ReportMetric(float64(b.N*shape.events)/b.Elapsed().Seconds(), "events/s")
		})
	}
}

// BenchmarkStreams gives each open stream 100 notifications a round. Its memory counts the clients' too.
func BenchmarkStreams(b *testing.B) {
	const perRound = 100
	for _, streams := range []int{100, 9000} { // Each takes two of the 20,000 files that a process may commonly open.
		b.Run(fmt.Sprint(streams), func(b *testing.B) {
			r := plainRig(b)
			var statements strings.Builder
			for i := range streams {
				fmt.Fprintf(&statements, "SUBSCRIBE s%d FROM listings;\n", i)
			}
			r.do(200, bulk, statements.String())
			before := memoryInUse()
			listeners := make([]listener, streams)
			for i := range listeners {
				listeners[i] = r.listen(fmt.Sprintf("/v1/channels/s%d/notifications", i))
			}
			perStream := (memoryInUse() - before) / float64(streams)
			for b.Loop() {
				r.do(200, events, strings.Repeat(`{"rent":950,"size":72,"city":"Lyon"}`+"\n", perRound))
				var readers sync.WaitGroup
				for _, l := range listeners {
					readers.Go(func() { l.skip(perRound) })
				}
				readers.Wait()
			}
			b.ReportMetric(float64(b.N*streams*perRound)/b.Elapsed().Seconds(), "notifications/s")
			b.ReportMetric(perStream, "bytes/stream")
		})
	}
}

func (l listener) skip(notifications int) {
	for notifications > 0 {
		line, err := l.ReadSlice('\n')
		if err != nil {
			l.t.Error(err)
			return
		}
		if bytes.HasPrefix(line, []byte("data: ")) {
			notifications--
		}
	}
}

func memoryInUse() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}

package deliver

import (
	"runtime"
	"runtime/metrics"
	"time"
)

const (
	// unpacedPlaces of a lane are filled however busy the process is, so that pushing never starves.
	unpacedPlaces = 32
	// crowd is how many goroutines may wait for each core before more attempts hold back, for up to maxPauses.
	crowd, maxPauses = 4, 20
	// troubledPause spreads out the retries of many receivers that hung together.
	troubledPause = 8 * time.Millisecond
)

// pace holds a job back while the process is short of cores. Places are many because receivers are
// slow. Filling them all with work for the processor would put matching at the end of a long queue.
func (p *place) pace() {
	if p.lane.inUse() <= unpacedPlaces {
		return
	}
	time.Sleep(p.lane.pause)
	runnable := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	for range maxPauses {
		if metrics.Read(runnable); runnable[0].Value.Uint64() <= uint64(crowd*runtime.GOMAXPROCS(0)) {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

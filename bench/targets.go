package main

const million = 1_000_000

// plan is a workload and what hark aims for on it. Zero means no target.
type plan struct {
	workload   string
	size       int     // the targets are for this many subscriptions
	eventD     float64 // most time an event
	shareOfGSL float64 // most time an event, as a share of gsl's
	heapBytes  float64 // most heap a subscription
	exact      bool    // the targets that all exact workloads share apply
}

func (p plan) String() string { return p.workload }

var plans = []plan{
	{workload: "routing", size: million, eventD: 0.6, shareOfGSL: 0.5, exact: true},
	{workload: "topics", size: million, eventD: 0.5, shareOfGSL: 0.25, exact: true},
	{workload: "searches", size: million, eventD: 4, heapBytes: 300, exact: true},
	{workload: "boxes", size: million, eventD: 8, exact: true},
	{workload: "tangled", size: million, eventD: 25, exact: true},
	{workload: "vague", size: million, eventD: 12},
	{workload: "words", size: million, eventD: 8},
	{workload: "infix", size: 100_000, eventD: 10},
}

// The targets that all exact workloads share.
const (
	mostSubscribeD    = 2
	leastTwoCoreGain  = 1.7
	mostChurnSlowdown = 1.5
	// A reader that seems unhurt proves nothing if the writer fell behind.
	leastChurnRate = 0.99 * churnRate
	// The count is the whole process's, and the runtime makes a few allocations of its own.
	mostAllocations = 0.001
)

// verdict is a figure beside its target.
type verdict struct {
	Workload string  `json:"workload"`
	Measure  string  `json:"measure"`
	Figure   float64 `json:"figure"`
	Relation string  `json:"relation"`
	Target   float64 `json:"target"`
	Met      bool    `json:"met"`
}

func atMost(workload, measure string, figure, target float64) verdict {
	return verdict{workload, measure, figure, "at most", target, figure <= target}
}

func atLeast(workload, measure string, figure, target float64) verdict {
	return verdict{workload, measure, figure, "at least", target, figure >= target}
}

// judge gives a verdict for each target whose figure was measured.
func (p plan) judge(c caseResult) []verdict {
	if c.Subscriptions != p.size {
		return nil
	}
	verdicts := []verdict{atMost(p.workload, "time an event, D", c.Hark.EventD, p.eventD)}
	if gsl, measured := c.matcher(gslPeer.name); measured && p.shareOfGSL > 0 {
		share := c.Hark.EventNanoseconds / gsl.EventNanoseconds
		verdicts = append(verdicts, atMost(p.workload, "time an event, share of gsl's", share, p.shareOfGSL))
	}
	if p.heapBytes > 0 {
		verdicts = append(verdicts, atMost(p.workload, "heap a subscription, bytes", c.Hark.HeapBytes, p.heapBytes))
	}
	if !p.exact {
		return verdicts
	}
	verdicts = append(verdicts,
		atMost(p.workload, "allocations an event", c.Hark.Allocations, mostAllocations),
		atMost(p.workload, "time to subscribe, D", c.Hark.SubscribeD, mostSubscribeD))
	if c.Load != nil {
		verdicts = append(verdicts,
			atLeast(p.workload, "two cores against one", c.Load.TwoCoreGain, leastTwoCoreGain),
			atMost(p.workload, "slowdown while replacing", c.Load.ChurnSlowdown, mostChurnSlowdown),
			atLeast(p.workload, "replacements a second", c.Load.ChurnRate, leastChurnRate))
	}
	return verdicts
}

package main

import (
	"errors"
	"io/fs"
	"runtime"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit/lossy"
)

func TestEventsCrossABadNetwork(t *testing.T) {
	network, err := NewBadNetwork(lossy.Path{}, 1)
	if runtime.GOOS != "linux" || errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	network.Close()

	for _, c := range []carrier{harkCarrier("hark", true), tcpCarrier("TCP", "reno")} {
		result, err := linkRun{duration: 100 * time.Millisecond}.measure(c, lossy.Path{})
		if err != nil {
			t.Fatal(err)
		}
		// A busy machine can leave events behind, but can make none faster or smaller.
		if result.p50 < linkDelay.Seconds()*1000 || result.missing == 0 && result.forward <= 1 || result.both <= result.forward {
			t.Errorf("%s: %+v", c.name, result)
		}
	}
}

func TestLinkTargets(t *testing.T) {
	verdicts := linkCases[2].judge(linkResult{p99: 69, forward: 1.5, both: 1.61}, linkResult{p99: 270})
	if len(verdicts) != 3 || !verdicts[0].Met || verdicts[1].Met || verdicts[2].Met {
		t.Errorf("%+v", verdicts)
	}
}

package broker

import (
	"testing"

	"github.com/hark/hark/internal/testkit"
)

func TestANewLayoutKeepsWindowsAndRepeatKeys(t *testing.T) {
	r := newRig(t, Config{})
	r.subscribe("alarm", "x > 5 ONCE PER k UNTIL x < 2")
	r.subscribe("best", "TOP 1 BY x PER 1h")
	r.publish("t", `{"k": 1, "x": 9}`)
	for _, gap := range []string{" -- Why.\n", "\t"} {
		alarm := "x>5" + gap + "ONCE PER k UNTIL x<2"
		r.subscribe("alarm", alarm)
		r.subscribe("best", "TOP 1"+gap+"BY x PER 1h")
		testkit.Equal(t, testkit.Must(r.Subscription("alarm"))(t).Query, alarm)
		r.publish("t", `{"k": 1, "x": 8}`)
		r.restart()
	}
	r.publish("t", `{"k": 1, "x": 1}`)
	r.subscribe("best", "TOP 1 BY x PER 2h")
	r.publish("t", `{"k": 1, "x": 3}`)
	testkit.Equal(t, brief(r.read("alarm", "").Notifications), "alarm:1 alarm:4")
	testkit.Equal(t, brief(r.read("best", "").Notifications), "best:1 best:5")
}

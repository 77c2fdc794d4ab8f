package catalog

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/refusal"
)

func TestChannelCountsAgreeWithARecount(t *testing.T) {
	random, grant := rand.New(rand.NewPCG(1, 2)), &Grant{Owner: "ann", Role: Subscriber, Quota: Quota{Channels: 2}}
	name := func() string { return string(rune('a' + random.IntN(6))) }
	state := New()
	for step := range int64(5000) {
		d := state.Draft(time.Unix(1+step/3, 0))
		var err error
		switch random.IntN(10) {
		case 0:
			_, err = d.PutChannel(grant, ChannelSpec{ID: name()})
		case 1:
			err = d.DeleteChannel("ann", name())
		case 2, 3, 4, 5:
			err = d.DeleteSubscription("ann", name())
		default:
			_, _, err = d.PutSubscription(grant, SubscriptionSpec{ID: name(), Query: "x", Channel: []string{"", name()}[random.IntN(2)]})
		}
		if errors.Is(err, refusal.ErrQuota) || errors.Is(err, refusal.ErrNotFound) {
			continue
		}
		d.DropLeftovers(grant)
		state = d.State
		var counted, empty, filed uint64
		for channel := range state.Channels("ann", "") {
			if own, _ := state.Subscription("ann", channel.ID); channel.Declared || channel.Subscriptions > 0 && own.Channel != channel.ID {
				counted++
			} else if channel.Subscriptions == 0 {
				empty++
			}
		}
		for range state.entries.Scan(leftoverKeys, "") {
			filed++
		}
		if usage := state.Usage("ann").Channels; err != nil || usage != counted || filed != empty || empty > 2 {
			t.Fatalf("step %d: %v; the usage is %d for %d channels, and %d are filed for %d empty ones", step, err, usage, counted, filed, empty)
		}
	}
}

package repeat_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/hark/hark/internal/repeat"
	"github.com/hark/hark/internal/wire"
)

// At its limit, a memory loses just the oldest live key, whatever it has swept, tidied or saved.
func TestMemoryAgreesWithAList(t *testing.T) {
	type delivery struct {
		key  string
		time uint64
	}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		quiet, limits := 1+random.Uint64N(60), repeat.Limits{Keys: 1 + random.IntN(40)}
		memory := repeat.New(time.Duration(quiet), false)
		var list []delivery
		var now, forgotten uint64
		for range 2000 {
			now += random.Uint64N(1 + seed%3)
			list = slices.DeleteFunc(list, func(d delivery) bool { return now-d.time >= quiet })
			key := strconv.Itoa(random.IntN(60))
			hasKey := func(d delivery) bool { return d.key == key }
			if want := slices.ContainsFunc(list, hasKey); memory.HoldsBack(key, now) != want || limits.Forgotten != forgotten {
				t.Fatalf("seed %d: HoldsBack(%s) is not %t, or %d were forgotten and not %d", seed, key, want, limits.Forgotten, forgotten)
			}
			switch random.IntN(40) {
			case 0:
				memory.Tidy(now)
			case 1:
				var e wire.Encoder
				memory.Save(&e, 0)
				memory = repeat.New(time.Duration(quiet), false)
				memory.Restore(&wire.Decoder{Data: e.Data})
			case 2, 3, 4:
				memory.Forget(key)
				list = slices.DeleteFunc(list, hasKey)
			default:
				memory.Remember(key, now, &limits)
				if list = append(slices.DeleteFunc(list, hasKey), delivery{key, now}); len(list) > limits.Keys {
					list, forgotten = list[1:], forgotten+1
				}
			}
		}
	}
}

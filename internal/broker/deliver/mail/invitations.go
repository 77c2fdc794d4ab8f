package mail

import (
	"hash/maphash"
	"maps"
	"strings"
	"sync"
	"time"
)

// An address gets at most maxInvitations in an invitationPeriod, from all channels and owners.
const (
	maxInvitations   = 5
	invitationPeriod = 24 * time.Hour
	// maxInvited bounds the addresses that are remembered. Further ones wait.
	maxInvited    = 1_000_000
	sweepInterval = time.Hour
)

// invitations counts those that this node has sent lately.
type invitations struct {
	seed  maphash.Seed
	mutex sync.Mutex
	// sent has the Unix times for each mailbox, oldest first.
	sent  map[uint64][]int64
	swept time.Time
}

func newInvitations() *invitations {
	return &invitations{seed: maphash.MakeSeed(), sent: make(map[uint64][]int64)}
}

// mailbox is the same for the spellings that providers commonly take for one address.
func (in *invitations) mailbox(address string) uint64 {
	at := strings.LastIndexByte(address, '@')
	local, _, _ := strings.Cut(address[:at], "+")
	local = strings.NewReplacer(".", "", `"`, "", `\`, "").Replace(local)
	return maphash.String(in.seed, strings.ToLower(local+address[at:]))
}

// take counts an invitation and returns 0, or returns how long it has to wait.
func (in *invitations) take(address string, now time.Time) time.Duration {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	horizon := now.Add(-invitationPeriod).Unix()
	if now.Sub(in.swept) >= sweepInterval {
		in.swept = now
		maps.DeleteFunc(in.sent, func(_ uint64, times []int64) bool { return len(times) == 0 || times[len(times)-1] <= horizon })
	}
	mailbox := in.mailbox(address)
	times, known := in.sent[mailbox]
	for len(times) > 0 && times[0] <= horizon {
		times = times[1:]
	}
	switch {
	case len(times) >= maxInvitations:
		return time.Duration(times[0]-horizon) * time.Second
	case !known && len(in.sent) >= maxInvited:
		return sweepInterval
	}
	in.sent[mailbox] = append(times, now.Unix())
	return 0
}

// giveBack uncounts an invitation that surely did not go out.
func (in *invitations) giveBack(address string) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if mailbox := in.mailbox(address); len(in.sent[mailbox]) > 0 {
		in.sent[mailbox] = in.sent[mailbox][:len(in.sent[mailbox])-1]
	}
}

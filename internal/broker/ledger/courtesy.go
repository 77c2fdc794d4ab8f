package ledger

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"time"
)

const (
	claimTopic = "planning"
	// claimAfter is how often a draft must be overtaken before its node asks the others to wait.
	claimAfter = 2
	// longestClaim bounds that wait.
	longestClaim = time.Minute
)

// courtesy keeps a large change from being overtaken for ever by other nodes' small
// ones. It is only a hint: the rule decides which change counts.
type courtesy struct {
	mutex  sync.Mutex
	claims map[uint64]time.Time
}

func (c *courtesy) hear(data []byte) {
	var claim struct {
		Writer uint64
		Length time.Duration
	}
	if _, err := binary.Decode(data, binary.BigEndian, &claim); err != nil {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.claims == nil {
		c.claims = make(map[uint64]time.Time)
	}
	c.claims[claim.Writer] = time.Now().Add(min(claim.Length, longestClaim))
}

// claim asks the other nodes to draft nothing for some time. With 0 they may go on.
func (l *Ledger) claim(length time.Duration) {
	l.journal.Announce(claimTopic, binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, l.journal.Writer()), uint64(length)))
}

// mustYield reports whether another node's claim stands. Of two that claim, the lower goes first.
func (c *courtesy) mustYield(me uint64, claiming bool) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for writer, end := range c.claims {
		if time.Now().After(end) {
			delete(c.claims, writer)
		} else if writer < me || writer > me && !claiming {
			return true
		}
	}
	return false
}

// storeInTurn is storeChanges, until no other node's change has come first.
func (l *Ledger) storeInTurn(ctx context.Context, group []*submission) (refusals []error, err error) {
	for overtaken := 0; ; overtaken++ {
		claiming := overtaken >= claimAfter
		for l.courtesy.mustYield(l.journal.Writer(), claiming) && ctx.Err() == nil {
			time.Sleep(2 * time.Millisecond)
		}
		began := time.Now()
		if refusals, err = l.storeChanges(ctx, group); !errors.Is(err, errOutdated) {
			if claiming {
				l.claim(0)
			}
			return refusals, err
		}
		if overtaken+1 >= claimAfter {
			l.claim(3*time.Since(began) + time.Second)
		}
	}
}

package catalog

import (
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/wire"
)

func TestEachFieldOfAChangeKeepsItsStoredPlace(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0).UTC() }
	subscription := Subscription{
		Owner: "o", ID: "i", Query: "q", Channel: "c", Paused: true, Expires: at(1), Topics: []string{"t"}, Cost: 2, Feed: 3, Step: 4, Travels: true, Since: at(5),
	}
	channel := Channel{Owner: "o", ID: "i", Push: Push{Kind: "k", Settings: "s"}, Declared: true, Subscriptions: 1, Feed: 2, Step: 3}
	grant := Grant{Owner: "o", Role: "r", Topics: []string{"t"}, Quota: Quota{Subscriptions: 1, Cost: 2, Channels: 3}}
	for _, c := range []struct {
		change Change
		stored string
	}{
		{Change{Kind: SetSubscription, After: &subscription}, "010003016f0169017101631a0100050002030401017400"},
		{Change{Kind: DeleteChannel, Channel: channel}, "03016f016902016b017301020300"},
		{Change{Kind: DeleteTerm, Term: Term{Name: "n", Shape: "s"}}, "05016e0173"},
		{Change{Kind: DeleteFunction, Function: Function{Name: "n", Declaration: "d", Arguments: 2, Configured: true}}, "07016e01640201"},
		{Change{Kind: PutToken, Token: Token{ID: "i", Name: "n", Grant: grant, Created: at(4), hash: "h"}}, "090169016e016f017201017401020304000168"},
		{Change{Kind: SetLinkDelay, LinkDelay: time.Second}, "0c8094ebdc03"},
		{Change{Kind: SetExports, Exports: []string{"a", "b"}}, "0d0201610162"},
	} {
		testkit.StoredAs(t, c.stored, c.change, (*Change).encode, func(d *wire.Decoder) (change Change) {
			change, d.Err = DecodeChange(d.Data)
			return change
		})
	}
}

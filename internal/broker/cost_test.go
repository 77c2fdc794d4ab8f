package broker

import (
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit"
)

func TestCostCountsWhatAShortTextStandsFor(t *testing.T) {
	r := newRig(t, Config{})
	ann, _ := r.token(Grant{Owner: "ann", Role: Subscriber, Quota: Quota{Cost: 100}})
	or := `"$or": [{"a": {"x": [1]}}, {"a": {"y": [1]}}`
	for _, text := range []string{
		`x MATCHES '(.?){1000}(.?){1000}z'`,
		`x ONCE PER x UNTIL x MATCHES '(.?){1000}(.?){1000}z'`,
		`TOP 1 BY degree(x MATCHES '(.?){1000}(.?){1000}z') PER 1h`,
		`x MATCHES '(?i)[B-\x{1E942}]'`,
		`x MATCHES '` + strings.Repeat(`\pL`, 100) + `'`,
		`{"a": {"z": ["` + strings.Repeat("z", 2000) + `"]}, ` + or + strings.Repeat(`, {"a": {"w": [1]}}`, 50) + `]}`,
	} {
		_, err := ann.PutSubscription(t.Context(), SubscriptionSpec{ID: "s", Query: text, IsPattern: text[0] == '{'})
		refused(t, err, ErrQuota)
	}
	testkit.Must(ann.PutSubscription(t.Context(), SubscriptionSpec{ID: "s", Query: `ref MATCHES '(?i)^refs/tags/v[0-9]+'`}))(t)
	testkit.Equal(t, ann.Usage().Cost, 1)
}

package mail

import (
	"cmp"
	"slices"
	"time"

	"github.com/hark/hark/internal/broker"
)

// A Letter is what the templates of a mail are given. All its texts are one line, without control characters.
type Letter struct {
	To, Owner, Channel string
	// ConfirmURL is set only in an invitation, which has no items.
	PublicURL, UnsubscribeURL, ConfirmURL string
	// Items are the events that are shown, best first, and More counts the rest.
	Items []Item
	More  int
	// Matched and Cleared count all the events, shown or not.
	Matched, Cleared int
	// Gap says that notifications before these were lost.
	Gap bool
}

// An Item is one event, with the searches that it matched.
type Item struct {
	Topic string
	Seq   uint64
	Time  time.Time
	// Match is the best of Matches.
	Match
	Matches []Match
	Description
}

// A Match is one subscription's notification.
type Match struct {
	Subscription string
	Degree       float64
	// Rank is 0, and Score has no meaning, unless the subscription ranks.
	Rank    int
	Score   float64
	Cleared bool
}

// compareNotifications puts the better one first.
func compareNotifications(a, b *broker.Notification) int {
	if a.Cleared != b.Cleared {
		if a.Cleared {
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(b.Degree, a.Degree), cmp.Compare(a.Event.Seq, b.Event.Seq), cmp.Compare(a.Subscription, b.Subscription))
}

// bestFirst orders by degree. Those that one subscription ranked together take their places in the order of that ranking.
func bestFirst(notifications []broker.Notification) []*broker.Notification {
	sorted := make([]*broker.Notification, len(notifications))
	for i := range notifications {
		sorted[i] = &notifications[i]
	}
	slices.SortStableFunc(sorted, compareNotifications)

	type ranking struct {
		subscription string
		time         int64
	}
	rankingOf := func(n *broker.Notification) ranking { return ranking{n.Subscription, n.Time.UnixNano()} }
	members := make(map[ranking][]*broker.Notification)
	for _, n := range sorted {
		if n.Rank > 0 {
			members[rankingOf(n)] = append(members[rankingOf(n)], n)
		}
	}
	for _, ranked := range members {
		slices.SortStableFunc(ranked, func(a, b *broker.Notification) int { return cmp.Compare(a.Rank, b.Rank) })
	}
	for i, n := range sorted {
		if key := rankingOf(n); n.Rank > 0 {
			sorted[i], members[key] = members[key][0], members[key][1:]
		}
	}
	return sorted
}

// fill reads only the events that it shows.
func (l *Letter) fill(notifications []broker.Notification, most int) {
	places := make(map[uint64]int)
	for _, n := range bestFirst(notifications) {
		match := Match{n.Subscription, n.Degree, n.Rank, n.Score, n.Cleared}
		place, seen := places[n.Event.Seq]
		if !seen {
			place = len(places)
			places[n.Event.Seq] = place
			if n.Cleared {
				l.Cleared++
			} else {
				l.Matched++
			}
			if place < most {
				l.Items = append(l.Items, Item{
					Topic: oneLine(n.Event.Topic, maxValueRunes), Seq: n.Event.Seq, Time: cmp.Or(n.Event.Time, n.Time).UTC(),
					Match: match, Description: describe(n.Event.Data),
				})
			}
		}
		if place < most {
			l.Items[place].add(match)
		}
	}
	l.More = len(places) - len(l.Items)
}

// add names a subscription once, though it may have matched with several bindings.
func (item *Item) add(match Match) {
	const maxMatches = 20
	same := func(m Match) bool { return m.Subscription == match.Subscription && m.Cleared == match.Cleared }
	if len(item.Matches) < maxMatches && !slices.ContainsFunc(item.Matches, same) {
		item.Matches = append(item.Matches, match)
	}
}

// Others counts the events beside the first.
func (l *Letter) Others() int { return l.Matched + l.Cleared - 1 }

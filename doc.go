// Package hark matches a stream of JSON events against millions of stored
// queries, in microseconds an event.
//
// Subscribe adds a query such as
//
//	FROM listings.# WHERE city = 'Oslo' AND rent <= 1000
//
// to an [Engine], and Publish returns the subscriptions that an event matches.
// The language is described in docs/language.md.
package hark

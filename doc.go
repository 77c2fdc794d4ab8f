// Package hark matches a stream of JSON events against millions of stored
// queries, in microseconds an event.
//
// Subscribe adds a query such as
//
//	FROM listings.# WHERE city = 'Oslo' AND rent <= 1000
//
// to an [Engine], and Publish returns the subscriptions that an event matches.
// The language is described in docs/language.md.
//
// A query with TOP delivers only the best events of a window, some of them later
// than they came. Its clock moves with the events' times and with [Engine.Advance]:
// see docs/ranking.md. A query can also call costly functions, such as an image
// model, which [Engine.SetFunction] declares: see docs/functions.md.
package hark

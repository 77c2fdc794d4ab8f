// Package promises tests that what a release offers and stores keeps working in later ones.
// docs/releases.md says what is promised.
//
//	go test ./internal/promises -update       # Lists additions, and refuses a break.
//	go test ./internal/promises -write-data   # Writes the sample data of a new format.
//
// With -afresh, both replace what is there. That is only for what no release has had.
package promises

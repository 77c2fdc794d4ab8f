// Package spelling recognises names, finds the one that someone probably meant, and counts things for messages.
package spelling

import "strings"

const longestCompared = 200

// Nearest returns the name that is closest to the misspelled one, if any is close.
// Close is one slip in three characters. Case does not count, and the first of equals wins.
func Nearest(misspelled string, names []string) (string, bool) {
	wanted := []rune(strings.ToLower(misspelled))
	if len(wanted) > longestCompared {
		return "", false
	}
	best, bestDistance, found := "", (len(wanted)+2)/3+1, false
	for _, name := range names {
		candidate := []rune(strings.ToLower(name))
		if max(len(candidate)-len(wanted), len(wanted)-len(candidate)) >= bestDistance {
			continue
		}
		if d := distance(wanted, candidate); d < bestDistance && d < len(wanted) {
			best, bestDistance, found = name, d, true
		}
	}
	return best, found
}

// distance counts insertions, deletions, changes and swaps of neighbours.
func distance(a, b []rune) int {
	twoAbove, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		twoAbove, above, row = above, row, twoAbove
		row[0] = i + 1
		for j := range b {
			change := above[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], twoAbove[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

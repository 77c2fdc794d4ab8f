package spelling

import "strconv"

// Count spells a number of things, such as "1 event" or "12,000 events".
func Count[N int | uint64](n N, noun string) string {
	digits := strconv.FormatUint(uint64(n), 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	if n != 1 {
		noun += "s"
	}
	return digits + " " + noun
}

package costly

import (
	"cmp"
	"slices"
)

// JoinAnswers returns the stored answers of two engines to one event as those of one. Where both made a call, the first counts.
func JoinAnswers(first, second []byte) ([]byte, error) {
	var all, more Answers
	if err := cmp.Or(all.Load(first), more.Load(second)); err != nil {
		return nil, err
	}
	for _, added := range more.list {
		if !slices.ContainsFunc(all.list, func(known answer) bool { return known.name == added.name }) {
			all.list = append(all.list, added)
		}
	}
	return all.Append(nil), nil
}

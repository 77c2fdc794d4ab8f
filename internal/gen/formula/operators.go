package formula

import (
	"bytes"
	"cmp"
	"math"

	"github.com/hark/hark/internal/builtin"
)

func member(table operand, key string, offset int) Formula {
	return func(s *State) Value {
		s.spend(offset, 1)
		return memberOf(table.formula(s), key, offset)
	}
}

func element(of, index operand) Formula {
	return func(s *State) Value {
		s.spend(index.offset, 1)
		list := filled(as[[]Value](of.formula(s), of.offset, "a list"), of.offset)
		return list[index.whole(s, 0, float64(len(list)-1))]
	}
}

func binary(operator string, offset int, left, right operand) Formula {
	var apply Formula
	switch operator {
	case "+", "-", "*", "/", "%":
		apply = func(s *State) Value {
			return checkFinite(builtin.Operate(left.number(s), operator[0], right.number(s)), offset)
		}
	case "and":
		apply = func(s *State) Value { return left.truth(s) && right.truth(s) }
	case "or":
		apply = func(s *State) Value { return left.truth(s) || right.truth(s) }
	case "==", "!=":
		apply = func(s *State) Value {
			same := string(s.AppendJSON(nil, left.formula(s), offset)) == string(s.AppendJSON(nil, right.formula(s), offset))
			return same == (operator == "==")
		}
	default:
		apply = func(s *State) Value {
			order := compare(left.number(s), right.number(s))
			return order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>' || order == 0 && len(operator) == 2
		}
	}
	return func(s *State) Value {
		s.spend(offset, 1)
		return apply(s)
	}
}

// compare takes numbers that are written alike as equal, as == does. Only close ones are written out, which is slow.
func compare(a, b float64) int {
	if a != b && math.Abs(a-b) <= 1e-13*math.Abs(a) && bytes.Equal(appendNumber(nil, a), appendNumber(nil, b)) {
		return 0
	}
	return cmp.Compare(a, b)
}

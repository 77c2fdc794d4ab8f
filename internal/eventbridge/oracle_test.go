package eventbridge_test

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// This file matches decoded patterns and events the plain way.

type object = map[string]any

// A want is one alternative for one field.
type want struct {
	path        []string
	alternative any
}

// choices writes a pattern out: it matches if all the wants of one choice are met.
func choices(path []string, pattern object) [][]want {
	all := [][]want{nil}
	for key, inner := range pattern {
		var options [][]want
		deeper := slices.Concat(path, strings.Split(key, "."))
		list, isList := inner.([]any)
		if !isList {
			options = choices(deeper, inner.(object))
		}
		for _, item := range list {
			if key == "$or" {
				options = append(options, choices(path, item.(object))...)
			} else {
				options = append(options, []want{{deeper, item}})
			}
		}
		var product [][]want
		for _, before := range all {
			for _, option := range options {
				product = append(product, slices.Concat(before, option))
			}
		}
		all = product
	}
	return all
}

func flatten(v any) (flat []any) {
	list, isList := v.([]any)
	if !isList {
		return []any{v}
	}
	for _, item := range list {
		flat = append(flat, flatten(item)...)
	}
	return flat
}

func (w want) isAbsence() bool {
	operator, _ := w.alternative.(object)
	return operator["exists"] == false
}

func meets(wants []want, element any) bool {
	members, _ := element.(object)
	valuesOf := func(key string) []any {
		if v, found := members[key]; found {
			return flatten(v)
		}
		return nil
	}
	inner := make(map[string][]want)
	for _, w := range wants {
		if key := w.path[0]; len(w.path) > 1 {
			inner[key] = append(inner[key], want{w.path[1:], w.alternative})
		} else if slices.ContainsFunc(valuesOf(key), func(v any) bool { return passes(w.alternative, v) }) == w.isAbsence() {
			return false
		}
	}
	for key, group := range inner {
		// What must be present picks one element. Absence alone is asked of them all.
		picks := slices.ContainsFunc(group, func(w want) bool { return !w.isAbsence() })
		if slices.ContainsFunc(valuesOf(key), func(v any) bool { return meets(group, v) == picks }) != picks {
			return false
		}
	}
	return true
}

func passes(alternative, v any) bool {
	if _, isObject := v.(object); isObject {
		return false
	}
	operator, isOperator := alternative.(object)
	if !isOperator {
		return alternative == v
	}
	name := slices.Collect(maps.Keys(operator))[0]
	operand := operator[name]
	switch name {
	case "exists":
		return true
	case "anything-but":
		return !slices.ContainsFunc(flatten(operand), func(excluded any) bool { return passes(excluded, v) })
	case "numeric":
		number, holds := v.(float64)
		for limit := range slices.Chunk(operand.([]any), 2) {
			sign, end := limit[0].(string), limit[1].(float64)
			holds = holds && (number < end && sign[0] == '<' || number > end && sign[0] == '>' || number == end && strings.HasSuffix(sign, "="))
		}
		return holds
	}
	text, isText := v.(string)
	return isText && slices.ContainsFunc(flatten(operand), func(operand any) bool { return textPasses(name, operand, text) })
}

func textPasses(name string, operand any, text string) bool {
	if folded, ok := operand.(object); ok {
		operand, text = strings.ToLower(folded["equals-ignore-case"].(string)), strings.ToLower(text)
	}
	switch wanted := operand.(string); name {
	case "prefix":
		return strings.HasPrefix(text, wanted)
	case "suffix":
		return strings.HasSuffix(text, wanted)
	case "wildcard":
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(wanted), `\*`, ".*") + "$").MatchString(text)
	case "cidr":
		address, _ := netip.ParseAddr(text)
		return netip.MustParsePrefix(wanted).Contains(address)
	default:
		return strings.EqualFold(text, wanted)
	}
}

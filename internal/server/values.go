package server

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Each of these returns the function that reads a setting's value into its field.

func text(field *string) func(string) error {
	return func(value string) error {
		*field = value
		return nil
	}
}

func list(field *[]string) func(string) error {
	return func(value string) error {
		*field = strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
		return nil
	}
}

func choice(field *string, choices ...string) func(string) error {
	return func(value string) error {
		if *field = value; !slices.Contains(choices, value) {
			return fmt.Errorf("%q is not one of %s", value, strings.Join(choices, ", "))
		}
		return nil
	}
}

func level(field *slog.Level) func(string) error {
	return func(value string) error {
		if field.UnmarshalText([]byte(value)) != nil {
			return fmt.Errorf("%q is not one of debug, info, warn, error", value)
		}
		return nil
	}
}

func address(field *string) func(string) error {
	return func(value string) error {
		_, port, err := net.SplitHostPort(value)
		if err == nil {
			_, err = strconv.ParseUint(port, 10, 16)
		}
		if *field = value; err != nil {
			return fmt.Errorf("%q is not an address with a port, such as 127.0.0.1:7070", value)
		}
		return nil
	}
}

func count(field *int) func(string) error {
	return func(value string) (err error) {
		if *field, err = strconv.Atoi(value); err != nil || *field < 1 {
			return fmt.Errorf("%q is not a whole number above 0", value)
		}
		return nil
	}
}

func duration(field *time.Duration) func(string) error {
	return func(value string) (err error) {
		if days, found := strings.CutSuffix(value, "d"); found {
			var nanoseconds int64
			nanoseconds, err = scale(days, float64(24*time.Hour))
			*field = time.Duration(nanoseconds)
		} else {
			*field, err = time.ParseDuration(value)
		}
		if err != nil || *field <= 0 {
			return fmt.Errorf("%q is not a time above 0, such as 500ms, 10s, 5m, 12h or 7d", value)
		}
		return nil
	}
}

var byteUnits = map[string]float64{
	"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

func size[N int | uint64](field *N) func(string) error {
	return func(value string) error {
		number := strings.TrimRightFunc(value, unicode.IsLetter)
		bytes, err := scale(strings.TrimSpace(number), byteUnits[strings.ToLower(value[len(number):])])
		if *field = N(bytes); err != nil || int64(*field) != bytes {
			return fmt.Errorf("%q is not a size above 0, such as 4096, 64MiB or 10GB", value)
		}
		return nil
	}
}

// scale multiplies a number by its unit.
func scale(number string, unit float64) (int64, error) {
	parsed, err := strconv.ParseFloat(number, 64)
	if product := parsed * unit; err == nil && product >= 1 && product < math.MaxInt64 {
		return int64(product), nil
	}
	return 0, errors.New("out of range")
}

// word takes what can stand in the name of a stream, and as one token of a subject.
func word(to *string) func(string) error {
	return func(text string) error {
		if !regexp.MustCompile(`^[a-z][a-z0-9-]{0,31}$`).MatchString(text) {
			return errors.New("it is up to 32 small letters, digits and hyphens, and starts with a letter")
		}
		*to = text
		return nil
	}
}

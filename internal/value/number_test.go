package value

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

var decimal = regexp.MustCompile(`^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?(\d+))?$`)

func checkNumber(t *testing.T, text string) {
	t.Helper()
	got, ok := ParseNumber([]byte(text))
	form := decimal.FindStringSubmatch(text)
	if ok != (form != nil) {
		t.Fatalf("%q: ok is %t", text, ok)
	}
	if !ok || len(form[1]) > 3 || len(text) > 500 {
		return
	}
	exact, _ := new(big.Rat).SetString(text)
	if want, _ := exact.Float64(); got.Float != want {
		t.Fatalf("%q: got %v, want %v", text, got.Float, want)
	}
	if exact.IsInt() && (exact.Num().IsInt64() || exact.Num().IsUint64()) {
		sum := new(big.Rat).SetFloat64(got.Float)
		if sum.Add(sum, big.NewRat(int64(got.Rest), 1)).Cmp(exact) != 0 {
			t.Fatalf("%q: %+v is not exact", text, got)
		}
	} else if !exact.IsInt() && got.Rest != 0 {
		t.Fatalf("%q: %+v has a rest", text, got)
	}
}

func FuzzParseNumber(f *testing.F) {
	for _, seed := range strings.Fields(`0 -0 +007 19.90 .5 5. . - + e1 1e 1e+ 1E-3 1.2.3 0x10 1_000 NaN Inf 1e999 -1e999 0e999 1.7e308 00.017e310 17.0e307 2e308 1e309 1e-999 5e-324
		0.1 999999999999999 9999999999999999 0.30000000000000004 18446744073709551615 18446744073709551616 1e99999999999999999999 --1 ١`) {
		f.Add(seed)
	}
	f.Add("")
	f.Fuzz(checkNumber)
}

// respell moves the point of a whole number, and makes up for it in the exponent.
func respell(random *rand.Rand, n *big.Int) string {
	zeros := random.IntN(4)
	digits := strings.Repeat("0", random.IntN(3)) + new(big.Int).Abs(n).String() + strings.Repeat("0", zeros)
	if random.IntN(2) == 0 {
		trimmed := digits[:1] + strings.TrimRight(digits[1:], "0")
		digits, zeros = trimmed, zeros-(len(digits)-len(trimmed))
	}
	sign, point := map[int]string{-1: "-", 1: "+"}[n.Sign()], random.IntN(len(digits)+1)
	return fmt.Sprintf("%s%s.%se%d", sign, digits[:point], digits[point:], len(digits)-point-zeros)
}

func TestWholeNumbersCompareExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	edges := []string{"0", "1000000000000000", "9007199254740992", "-9007199254740992", "9223372036854775808", "-9223372036854775808", "18446744073709551616", "10000000000000000000"}
	for range 20_000 {
		a, _ := new(big.Int).SetString(edges[random.IntN(len(edges))], 10)
		a.Add(a, big.NewInt((random.Int64()-1<<62)>>random.IntN(64)))
		b := new(big.Int).Add(a, big.NewInt(random.Int64N(5)-2))
		first, second := a.String(), respell(random, b)
		checkNumber(t, first)
		checkNumber(t, second)
		if !a.IsInt64() && !a.IsUint64() || !b.IsInt64() && !b.IsUint64() {
			continue
		}
		m, _ := ParseNumber([]byte(first))
		n, _ := ParseNumber([]byte(second))
		if m.Compare(n) != a.Cmp(b) || (m == n) != (a.Cmp(b) == 0) {
			t.Fatalf("%s against %s gives %d", first, second, m.Compare(n))
		}
		floor, ceil := m.Floor(), m.Ceil()
		exact := new(big.Float).SetInt(a)
		if big.NewFloat(floor).Cmp(exact) > 0 || big.NewFloat(ceil).Cmp(exact) < 0 || ceil > math.Nextafter(floor, math.Inf(1)) {
			t.Fatalf("%s lies between %v and %v", first, floor, ceil)
		}
	}
}

func TestFractionsRoundCorrectly(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		digits := fmt.Sprint(random.Uint64() >> random.IntN(64))
		point := random.IntN(len(digits) + 1)
		checkNumber(t, digits[:point]+"."+digits[point:])
	}
}

func TestAppendFloat(t *testing.T) {
	for f, want := range map[float64]string{math.Copysign(0, -1): "0", 300: "300", -0.25: "-0.25", 1e20: "100000000000000000000", 1e21: "1e+21", 1e-7: "1e-07"} {
		if got := string(AppendFloat(nil, f)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

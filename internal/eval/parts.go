package eval

import (
	"crypto/sha256"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/pack"
	"github.com/hark/hark/internal/value"
)

// Parts numbers what a query's ranking and repeats ask of an event. Each is 0 where
// the query has no such part.
type Parts struct {
	// Score is for Evaluator.Score, or for Coordinates if the query was compiled with a subject.
	Score SharedID
	// Key, that of DISTINCT or LATEST, and Repeat are for Evaluator.AppendKey.
	Key, Repeat SharedID
	// Until is for Evaluator.Until.
	Until SharedID
}

// Parts returns those of the last query.
func (c *Compiler) Parts() Parts { return c.parts }

func (c *Compiler) compileParts(query *lang.Query, subject lang.Expression) {
	c.parts = Parts{}
	if r := query.Ranking; r != nil {
		if subject != nil {
			c.parts.Score = c.ShareExpression(subject)
		} else if r.By != nil {
			c.parts.Score = c.shareAs(scoreSpace, func() { c.expression(r.By) })
		}
		if r.Key != nil {
			c.parts.Key = c.shareKey(r.Key)
		}
	}
	if r := query.Repeats; r != nil {
		if c.parts.Repeat = c.shareKey(r.Keys...); r.Until != nil {
			c.parts.Until = c.shareAs(untilSpace, func() {
				if c.cut(query); c.hasCalls {
					c.cutOff(query)
				}
				c.condition(r.Until)
			})
		}
	}
}

func (c *Compiler) shareKey(fields ...*lang.Field) SharedID {
	return c.shareAs(keySpace, func() {
		for _, field := range fields {
			c.code = pack.AppendUint(c.code, c.acquire(field))
		}
	})
}

// Score returns the value of a BY expression, unless it is unknown.
func (e *Evaluator) Score(id SharedID) (float64, bool) {
	m := e.memo(id)
	if !m.known[0] {
		m.results[0], m.known[1] = e.score(e.view.shared.Value(id).code)
		m.known[0] = e.calls.pending == 0
	}
	return m.results[0], m.known[1]
}

func (e *Evaluator) score(code Code) (score float64, ok bool) {
	if code[0] != opField {
		defer e.dropText(len(e.text))
		return e.number(code)
	}
	values := e.values(fieldOf(code))
	for i := range values {
		if one, readable := values[i].Score(); readable {
			if ok {
				return 0, false
			}
			score, ok = one, true
		}
	}
	return score, ok && builtin.Finite(score)
}

// Coordinates appends the numbers of a vector, or the latitude and longitude of a
// point. It appends nothing for one that is unknown.
func (e *Evaluator) Coordinates(dst []float64, id SharedID, isPoint bool) []float64 {
	code := e.view.shared.Value(id).code
	if !isPoint {
		defer e.dropNumbers(len(e.numbers))
		return append(dst, e.vector(code)...)
	}
	if point, ok := e.point(code); ok {
		return append(dst, point.Lat, point.Lon)
	}
	return dst
}

// Until is Degree for an UNTIL condition.
func (e *Evaluator) Until(id SharedID) float64 { return e.Degree(e.view.shared.Value(id).code) }

// longestKey is the length from which a key is kept as its hash.
const longestKey = 64

// AppendKey appends bytes that are equal for equal keys, or nothing if the key is unknown.
// They are stored, so their form must not change.
func (e *Evaluator) AppendKey(dst []byte, id SharedID) []byte {
	if len(e.long.hashedKeys) > 0 {
		if hash, found := e.long.hashedKeys[id]; found {
			return appendHashedKey(dst, &hash)
		}
	}
	start := len(dst)
	for fields := e.view.shared.Value(id).code; fields != ""; {
		values := e.values(fields.Uint())
		if len(values) != 1 || !values[0].Readable(value.AsText) {
			return dst[:start]
		}
		var part int
		if dst, part = pack.OpenChunk(dst); values[0].Kind == value.KindNumber {
			dst = value.AppendExact(dst, values[0].Text)
		} else {
			dst = append(dst, values[0].Text...)
		}
		dst = pack.CloseChunk(dst, part)
	}
	if len(dst)-start >= longestKey {
		hash := sha256.Sum256(dst[start:])
		if e.long.work += len(dst) - start; len(dst)-start >= longText/4 {
			if e.long.hashedKeys == nil {
				e.long.hashedKeys = make(map[SharedID][sha256.Size]byte)
			}
			e.long.hashedKeys[id] = hash
		}
		return appendHashedKey(dst[:start], &hash)
	}
	return dst
}

func appendHashedKey(dst []byte, hash *[sha256.Size]byte) []byte {
	return append(append(dst, 0xff), hash[:]...) // No short key starts so.
}

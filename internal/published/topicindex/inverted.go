package topicindex

import (
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/hark/hark/internal/topic"
)

// MaxLearnedTopics is how many topics the "bitmap" structure keeps a bitmap for: the first that it
// meets. Any other topic is still answered rightly, by a scan of all patterns.
const MaxLearnedTopics = 16_384

// inverted keeps the answer for each topic that it has met, as a bitmap of ids. A lookup is one
// hash probe, and a change has to visit every topic.
type inverted struct {
	patterns naive // answers for topics not met before

	// mutex orders Match calls that learn against those that read. A bitmap itself changes only
	// in Add and Remove, which run alone.
	mutex   sync.RWMutex
	byName  map[string]*roaring.Bitmap
	learned []learnedTopic
}

type learnedTopic struct {
	signature signature
	name      string
	ids       *roaring.Bitmap
}

func (v *inverted) Add(pattern string, id uint32) {
	v.patterns.Add(pattern, id)
	v.update(pattern, id, (*roaring.Bitmap).Add)
}

func (v *inverted) Remove(pattern string, id uint32) {
	v.patterns.Remove(pattern, id)
	v.update(pattern, id, (*roaring.Bitmap).Remove)
}

// update applies a change to the bitmap of each learned topic that fits the pattern.
func (v *inverted) update(pattern string, id uint32, change func(*roaring.Bitmap, uint32)) {
	needed := sign(pattern)
	for _, known := range v.learned {
		if needed.mayFit(known.signature) && topic.Fits(pattern, known.name) {
			change(known.ids, id)
		}
	}
}

func (v *inverted) Match(name string, ids []uint32) []uint32 {
	v.mutex.RLock()
	bitmap, full := v.byName[name], len(v.learned) == MaxLearnedTopics
	v.mutex.RUnlock()
	start := len(ids)
	if bitmap != nil {
		count := int(bitmap.GetCardinality())
		ids = slices.Grow(ids, count)[:start+count]
		added := ids[start:]
		bitmap.ToExistingArray(&added)
		return ids
	}
	ids = v.patterns.Match(name, ids)
	if !full {
		v.learn(strings.Clone(name), ids[start:])
	}
	return ids
}

func (v *inverted) learn(name string, ids []uint32) {
	slices.Sort(ids) // A bitmap fills fastest in rising order.
	bitmap := roaring.BitmapOf(ids...)
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.byName[name] != nil || len(v.learned) == MaxLearnedTopics {
		return
	}
	if v.byName == nil {
		v.byName = map[string]*roaring.Bitmap{}
	}
	v.byName[name] = bitmap
	v.learned = append(v.learned, learnedTopic{sign(name), name, bitmap})
}

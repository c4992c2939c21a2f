package rollout

import (
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/operators/api/v1alpha1"
)

// pairsOf reads one letter a pair: Down, Unpaired or Serving, in capitals if it is due to stop. A dot is a pair that the
// directory lacks.
func pairsOf(letters string) (pairs Pairs) {
	states := map[rune]v1alpha1.ServerState{'d': v1alpha1.ServerDown, '.': v1alpha1.ServerDown, 'u': v1alpha1.ServerUnpaired, 's': v1alpha1.ServerServing}
	for number, letter := range letters {
		pairs = append(pairs, v1alpha1.PairStatus{
			Pair: int32(number), State: states[unicode.ToLower(letter)], UpToDate: !unicode.IsUpper(letter), InDirectory: letter != '.',
		})
	}
	return pairs
}

func outdated(pair v1alpha1.PairStatus) bool { return !pair.UpToDate }

func TestWhoGoesNext(t *testing.T) {
	const nobody = -1
	for _, test := range []struct {
		story, pairs string
		next         int32
	}{
		{"a lone pair", "S", 0},
		{"the highest first", "SSS", 2},
		{"the replaced server is starting", "SSd", nobody},
		{"the replaced server has yet to serve", "SSu", nobody},
		{"the replaced server serves", "SSs", 1},
		{"the partner is replacing pair 0", "USS", 0},
		{"a first install", "DD", 1},
		{"a first install, once one is replaced", "Dd", 0},
		{"the partner is down", "UU", 1},
		{"the partner is down, and the new image does not start", "Ud", nobody},
		{"the partner is down, and the new image listens", "Uu", 0},
		{"a broken pod is mended first", "DS", 0},
		{"the partner has fewer pairs", "SS.", 1},
	} {
		next, obstacle := pairsOf(test.pairs).Next(outdated)
		if test.next == nobody {
			assert.Nil(t, next, test.story)
			assert.NotEmpty(t, obstacle, test.story)
		} else if assert.NotNil(t, next, test.story) {
			assert.Equal(t, test.next, next.Pair, test.story)
		}
	}
}

func TestAPairThatThePartnerEndsHoldsUpdatesForTheHandOver(t *testing.T) {
	start := time.Unix(1e9, 0)
	pairs := pairsOf("SSd").Follow([]uint32{0, 1}, start).Follow([]uint32{0, 1}, start.Add(HandOver-time.Second))
	_, obstacle := pairs.Next(outdated)
	assert.Contains(t, obstacle, "have left pair 2")

	pairs = pairs.Expire(start.Add(HandOver))
	next, _ := pairs.Next(outdated)
	require.NotNil(t, next)
	assert.Len(t, pairs, 3, "this operator still wants it")
}

func TestAnUnlistedServerStaysUntilItsHandOverEnds(t *testing.T) {
	start, pairs := time.Unix(1e9, 0), pairsOf("ss.")
	pairs[1].Unlisted, pairs[2].Unlisted = true, true
	pairs = pairs.Follow([]uint32{0, 1}, start)
	assert.Len(t, pairs, 2, "a pair that never existed has nothing to hand over")

	gone := start.Add(time.Hour)
	pairs = pairs.Follow([]uint32{0}, gone).Expire(gone.Add(HandOver - time.Second))
	assert.Len(t, pairs, 2)
	assert.Len(t, pairs.Expire(gone.Add(HandOver)), 1)
}

func TestResizeFillsGaps(t *testing.T) {
	pairs := Pairs{{Pair: 0}, {Pair: 2, Unlisted: true}, {Pair: 5, Unlisted: true}}.Resize(4)
	require.Len(t, pairs, 5)
	for index, number := range []int32{0, 1, 2, 3, 5} {
		assert.Equal(t, number, pairs[index].Pair)
		assert.Equal(t, number == 5, pairs[index].Unlisted)
	}
}

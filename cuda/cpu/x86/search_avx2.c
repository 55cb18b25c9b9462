/* The group is turned so that a vector holds the same four bits of 32 descriptors. A candidate's
 * four bits pick a table of distances, and one shuffle looks all 32 up. Nothing is summed across a
 * vector. */
#include "../search.h"

#include <immintrin.h>

enum {
  VECTOR = sizeof(__m256i),
  VECTORS = SEARCH_GROUP / VECTOR,
  NIBBLES = 16,
  BYTES_PER_SUM = 22, /* few enough that their distance fits in a byte */
  CANDIDATES = 4,     /* handled together, so that the group is loaded once for them all */
};

#define BIT_COUNT(n) (((n)&1) + ((n) >> 1 & 1) + ((n) >> 2 & 1) + ((n) >> 3 & 1))
#define FOUR_DISTANCES(a, b)                                                    \
  BIT_COUNT((a) ^ (b)), BIT_COUNT((a) ^ ((b) + 1)), BIT_COUNT((a) ^ ((b) + 2)), \
      BIT_COUNT((a) ^ ((b) + 3))
#define TABLE(a) \
  { FOUR_DISTANCES(a, 0), FOUR_DISTANCES(a, 4), FOUR_DISTANCES(a, 8), FOUR_DISTANCES(a, 12) }
#define FOUR_TABLES(a) TABLE(a), TABLE((a) + 1), TABLE((a) + 2), TABLE((a) + 3)

static const _Alignas(NIBBLES) uint8_t nibble_distances[NIBBLES][NIBBLES] = {
    FOUR_TABLES(0), FOUR_TABLES(4), FOUR_TABLES(8), FOUR_TABLES(12)};

typedef struct {
  _Alignas(VECTOR) uint8_t nibbles[LATCH_DESCRIPTOR_BYTES][2][SEARCH_GROUP];
} TurnedGroup;

static void turn_group(const uint8_t *descriptors, int count, TurnedGroup *turned) {
  for (int i = 0; i < SEARCH_GROUP; i++)
    for (int byte = 0; byte < LATCH_DESCRIPTOR_BYTES; byte++) {
      uint8_t bits = i < count ? descriptors[i * LATCH_DESCRIPTOR_BYTES + byte] : 0;
      turned->nibbles[byte][0][i] = bits % NIBBLES;
      turned->nibbles[byte][1][i] = bits / NIBBLES;
    }
}

/* Adds the distances over bytes `first` up to `end` to the totals. */
LATCH_AVX2 LATCH_INLINE void add_distances(const TurnedGroup *turned,
                                           const uint8_t *const candidates[CANDIDATES], int first,
                                           int end, __m256i totals[CANDIDATES][2 * VECTORS]) {
  __m256i sums[CANDIDATES][VECTORS] = {0};
  for (int byte = first; byte < end; byte++)
    for (int half = 0; half < 2; half++)
      for (int c = 0; c < CANDIDATES; c++) {
        unsigned nibble = half ? candidates[c][byte] / NIBBLES : candidates[c][byte] % NIBBLES;
        __m256i table = _mm256_broadcastsi128_si256(*(const __m128i *)nibble_distances[nibble]);
        const __m256i *group = (const __m256i *)turned->nibbles[byte][half];
        for (int v = 0; v < VECTORS; v++)
          sums[c][v] = _mm256_add_epi8(sums[c][v], _mm256_shuffle_epi8(table, group[v]));
      }
  for (int c = 0; c < CANDIDATES; c++)
    for (int v = 0; v < VECTORS; v++) {
      __m256i *total = &totals[c][2 * v];
      __m128i low = _mm256_castsi256_si128(sums[c][v]);
      __m128i high = _mm256_extracti128_si256(sums[c][v], 1);
      total[0] = _mm256_add_epi16(total[0], _mm256_cvtepu8_epi16(low));
      total[1] = _mm256_add_epi16(total[1], _mm256_cvtepu8_epi16(high));
    }
}

LATCH_AVX2 void latch_search_group_avx2(const SearchJob *job, SearchGroup *group,
                                        Neighbours *backward) {
  int count = *job->there.count;
  if (count == 0)
    return;
  TurnedGroup turned;
  turn_group(job->here.descriptors + group->first * sizeof(Descriptor), group->count, &turned);
  for (int first = 0; first < count; first += CANDIDATES) {
    const uint8_t *candidates[CANDIDATES];
    for (int c = 0; c < CANDIDATES; c++)
      candidates[c] = job->there.descriptors + min_int(first + c, count - 1) * sizeof(Descriptor);
    __m256i totals[CANDIDATES][2 * VECTORS] = {0};
    for (int byte = 0; byte < LATCH_DESCRIPTOR_BYTES; byte += BYTES_PER_SUM)
      add_distances(&turned, candidates, byte,
                    min_int(byte + BYTES_PER_SUM, LATCH_DESCRIPTOR_BYTES), totals);
    for (int c = 0; c < min_int(CANDIDATES, count - first); c++)
      search_group_update(job, group, first + c, (uint16_t *)totals[c], backward);
  }
}

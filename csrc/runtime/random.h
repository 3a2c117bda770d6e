// Counter-based random numbers: a draw is a hash of where and when it is made, so it needs no
// state and does not depend on how a batch is split.
#ifndef MN_RUNTIME_RANDOM_H
#define MN_RUNTIME_RANDOM_H

#include "runtime/array.h"

#define MN_SPLITMIX_STEP 0x9E3779B97F4A7C15U

// For one word or a vector of them.
#define MN_SPLITMIX_ROUNDS(z)                                                                      \
  ((z) = ((z) ^ ((z) >> 30)) * 0xBF58476D1CE4E5B9U, (z) = ((z) ^ ((z) >> 27)) * 0x94D049BB133111EBU)

// SplitMix64's finaliser.
MN_INLINE uint64_t splitmix(uint64_t z) {
  MN_SPLITMIX_ROUNDS(z);
  return z ^ (z >> 31);
}

MN_INLINE uint64_t hash_with(uint64_t key, uint64_t word) {
  return splitmix((key ^ word) + MN_SPLITMIX_STEP);
}

MN_INLINE uint64_t episode_key(uint64_t stream, int64_t env, int64_t episode) {
  return hash_with(hash_with(hash_with(0, stream), (uint64_t)env), (uint64_t)episode);
}

// The key's index-th number in [0, 1).
MN_INLINE double uniform(uint64_t key, ptrdiff_t index) {
  return (double)(hash_with(key, (uint64_t)index) >> 11) * 0x1p-53;
}

typedef struct {
  mn_array envs, episodes, out;
  int64_t stream;
  ptrdiff_t count;
} mn_uniform_args;

static inline void draw_uniform(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_uniform_args *a = args;
  for (ptrdiff_t i = begin; i < end; i++) {
    const uint64_t key =
        episode_key((uint64_t)a->stream, index_at(a->envs, i), index_at(a->episodes, i));
    for (ptrdiff_t k = 0; k < a->count; k++) {
      ((double *)row(a->out, i))[k] = uniform(key, k);
    }
  }
}

#endif

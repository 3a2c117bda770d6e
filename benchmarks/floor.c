// What the memory alone costs: loops that touch the same bytes as a kernel and compute nothing.
#include <stddef.h>
#include <stdint.h>

typedef uint32_t line __attribute__((vector_size(64), aligned(4)));

// Reads two arrays side by side, as a term does.
uint32_t read_pair(const line *a, const line *b, size_t bytes) {
  line sum = {0};
  for (size_t i = 0; i < bytes / sizeof(line); i++) {
    __builtin_prefetch(a + i + 32);
    __builtin_prefetch(b + i + 32);
    sum ^= a[i] ^ b[i];
  }
  uint32_t result = 0;
  for (int lane = 0; lane < 16; lane++) {
    result ^= sum[lane];
  }
  return result;
}

// Reads one number from each row of two arrays, as the termination does.
uint32_t read_column(const uint32_t *a, const uint32_t *b, size_t rows, size_t stride) {
  uint32_t sum = 0;
  for (size_t i = 0; i < rows; i++) {
    sum ^= a[i * stride] ^ b[i * stride];
  }
  return sum;
}

void write_all(line *out, size_t bytes, uint32_t value) {
  for (size_t i = 0; i < bytes / sizeof(line); i++) {
    __builtin_prefetch(out + i + 32);
    out[i] = (line){0} + value;
  }
}

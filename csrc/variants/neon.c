#ifdef __aarch64__
#include "simd/neon.h"
#include "simd/wide_narrow.h"

#include "variants/body.h"

DEFINE_VARIANT(neon);
#endif

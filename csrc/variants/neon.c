#ifdef __aarch64__
#include "simd/neon.h"

#include "variants/body.h"

DEFINE_VARIANT(neon);
#endif

#define MN_DOUBLE
#include "simd/generic.h"

#include "variants/body.h"

DEFINE_VARIANT(float64);

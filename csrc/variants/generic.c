#include "simd/generic.h"
#include "simd/wide_narrow.h"

#include "variants/body.h"

DEFINE_VARIANT(generic);

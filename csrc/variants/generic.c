#include "simd/generic.h"

#include "variants/body.h"

DEFINE_VARIANT(generic);

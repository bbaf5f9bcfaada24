#include "tests/runtime/joined.h"

const kernel_embed::Map& map_through_a_library() { return joined::kernels(); }

#include "released/width.h"

#ifndef DEPTH
#define DEPTH 1
#endif

__attribute__((reqd_work_group_size(WIDTH, HEIGHT, DEPTH))) kernel void fill(global int* out) { *out = 1; }

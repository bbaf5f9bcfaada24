__attribute__((reqd_work_group_size(1, 1, DEPTH))) kernel void fill(global int* out) { *out = 1; }

// Each kind of argument, for the SPIR-V reader's tests.
typedef struct { char mode; double scale; int sizes[3]; } Settings;
typedef struct __attribute__((packed)) { char tag; int value; } Packed;

__attribute__((reqd_work_group_size(8, 4, 1)))
kernel void mixed(char shift, Settings s, Packed p, float3 v, global int* out, constant float* table,
                  local float* scratch, read_only image2d_t picture, sampler_t sampler) {
  local int tile[32];
  tile[shift] = out[0];
  out[1] = tile[s.sizes[1]] + p.value + v.x + table[0] + scratch[1];
}

kernel void other(global int* out) {
  local short few[8];
  few[out[0]] = 1;
  out[1] = few[out[2]];
}

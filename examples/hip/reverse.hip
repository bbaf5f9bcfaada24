// Reverses each tile through shared memory. It uses only built-ins, so plain clang builds it.
#include "examples/hip/tile.h"

extern "C" __attribute__((global, amdgpu_flat_work_group_size(kTile, kTile))) void reverse(
    const float* in, float* out) {
  __attribute__((shared)) float tile[kTile];
  const unsigned lane = __builtin_amdgcn_workitem_id_x();
  const unsigned start = __builtin_amdgcn_workgroup_id_x() * kTile;
  tile[lane] = in[start + lane];
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  out[start + lane] = tile[kTile - 1 - lane];
}

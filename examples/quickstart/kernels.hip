// Uses only compiler built-ins, so it builds with no ROCm install. rebuild.sh makes hsa/ from it.
#define KERNEL extern "C" __attribute__((global))

static __attribute__((device)) unsigned global_index() {
  return __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
}

#ifdef SCALE
KERNEL void scale(float* values, float factor, unsigned count) {
  if (global_index() < count) values[global_index()] *= factor;
}
#else
KERNEL void add(const float* a, const float* b, float* sum, unsigned count) {
  const unsigned i = global_index();
  if (i < count) sum[i] = a[i] + b[i];
}
#endif

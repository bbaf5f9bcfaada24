// Kernels with a spread of arguments and resources, for the readers' tests.
#define KERNEL __attribute__((global))

extern "C" KERNEL void saxpy(int count, float a, const float* x, float* y) {
  const int i = __builtin_amdgcn_workitem_id_x();
  if (i < count) y[i] += a * x[i];
}

struct Settings {
  char mode;
  double scale;
  int sizes[3];
};

template <int kSize>
KERNEL __attribute__((amdgpu_flat_work_group_size(1, kSize))) void staged(char shift, Settings s, int* out) {
  __attribute__((shared)) int tile[kSize];
  const unsigned i = __builtin_amdgcn_workitem_id_x();
  tile[i] = out[i] * s.sizes[1] + __builtin_amdgcn_workgroup_size_x();
  __builtin_amdgcn_s_barrier();
  out[i] = tile[(i + shift) % kSize];
}
template KERNEL void staged<128>(char, Settings, int*);

extern "C" KERNEL void no_arguments() {}

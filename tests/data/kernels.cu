// Kernels with a spread of arguments and resources, for the readers' tests.
extern "C" __global__ void __launch_bounds__(256) saxpy(int count, float a, const float* x, float* y) {
  __shared__ float staged[64];
  staged[threadIdx.x % 64] = x[threadIdx.x];
  __syncthreads();
  if (threadIdx.x < count) y[threadIdx.x] += a * staged[(threadIdx.x + 1) % 64];
}

struct Settings {
  char mode;
  double scale;
  int sizes[3];
};

__device__ __noinline__ int no_kernel(int x) { return x * 3; }

__global__ void mixed(char shift, Settings s, int* out) { *out = no_kernel(shift) + s.sizes[1]; }

struct Large {
  int values[2000];
};

extern "C" __global__ void large(int* out, Large l) { *out = l.values[*out]; }

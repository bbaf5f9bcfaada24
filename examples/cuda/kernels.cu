// rebuild.sh compiles this file into the three checked-in files, each with a different kernel name.
extern "C" __global__ void __launch_bounds__(256)
    NAME(int count, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

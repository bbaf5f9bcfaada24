// rebuild.sh makes the three checked-in files from this, each with a kernel name of its own.
extern "C" __global__ void __launch_bounds__(256)
    NAME(int count, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

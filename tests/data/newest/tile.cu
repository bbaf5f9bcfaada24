extern "C" __tile_global__ void scale(float* out, const float* in, float gain, int count) {
  out[count] = in[count] * gain;
}

[[cutile::hint(900, occupancy = 2)]] __tile_global__ void fill(long long* out, short step, double bias, char c) {
  out[step] = static_cast<long long>(bias) + c;
}

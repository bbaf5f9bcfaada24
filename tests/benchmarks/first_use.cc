// Times the first use of each compressed kernel, in shuffled order, against plain zstd at level 3.
// Both decompress into fresh, aligned memory that they keep.
#include <zstd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <random>
#include <vector>

#include "ours.h"

template <typename Work>
double microseconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

int main(int, char** argv) {
  std::vector<kernel_embed::Blob> blobs(ours::kernels().begin(), ours::kernels().end());
  std::shuffle(blobs.begin(), blobs.end(), std::mt19937(1));
  std::vector<double> plain, ours;
  for (const kernel_embed::Blob& blob : blobs) {
    std::ifstream file(std::string(argv[1]) + "/" + std::string(blob.key()), std::ios::binary);
    const std::string original(std::istreambuf_iterator<char>(file), {});
    std::string frame(ZSTD_compressBound(original.size()), 0);
    frame.resize(ZSTD_compress(frame.data(), frame.size(), original.data(), original.size(), 3));
    plain.push_back(microseconds([&] {
      void* out = std::aligned_alloc(4096, (original.size() / 4096 + 1) * 4096);
      ZSTD_decompress(out, original.size(), frame.data(), frame.size());
    }));
    ours.push_back(microseconds([&] { blob.data(); }));
    if (blob.bytes() != original) return 1;
  }
  std::sort(plain.begin(), plain.end());
  std::sort(ours.begin(), ours.end());
  std::printf("{\"plain_us\": %f, \"ours_us\": %f, \"worst_us\": %f}\n", plain[plain.size() / 2],
              ours[ours.size() / 2], ours.back());
}

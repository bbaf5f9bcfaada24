// Times the first use of compressed kernels, each in a process that has decompressed nothing.
// Then weighs what one use keeps, and what using all of them costs.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <vector>

#include "ours.h"

static std::size_t decompressed;

// With the linker's --wrap.
extern "C" std::size_t __real_ZSTD_decompressDCtx(void*, void*, std::size_t, const void*,
                                                  std::size_t);
extern "C" std::size_t __wrap_ZSTD_decompressDCtx(void* context, void* out, std::size_t capacity,
                                                  const void* frame, std::size_t size) {
  decompressed += capacity;
  return __real_ZSTD_decompressDCtx(context, out, capacity, frame, size);
}

struct Cost {
  double milliseconds;
  std::size_t kept, decompressed;
};

static Cost use(const kernel_embed::Blob* blobs, std::size_t count) {
  const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const std::size_t before = heap();
  std::size_t own = 0;
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < count; ++i) {
    if (!blobs[i].data()) _exit(1);
    own += blobs[i].size();
  }
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start;
  return {elapsed.count(), heap() - before - std::min(own, heap() - before), decompressed};
}

int main() {
  std::vector<kernel_embed::Blob> blobs(ours::kernels().begin(), ours::kernels().end());
  std::shuffle(blobs.begin(), blobs.end(), std::mt19937(1));
  std::vector<double> times;
  std::size_t most_kept = 0, most_decompressed = 0, total = 0;
  int ends[2];
  if (pipe(ends)) return 1;
  for (const kernel_embed::Blob& blob : blobs) {
    Cost cost;
    if (fork() == 0) {
      cost = use(&blob, 1);
      _exit(write(ends[1], &cost, sizeof cost) < 0);
    }
    if (int status; wait(&status) < 0 || status || read(ends[0], &cost, sizeof cost) < 0) return 1;
    times.push_back(cost.milliseconds);
    most_kept = std::max(most_kept, cost.kept);
    most_decompressed = std::max(most_decompressed, cost.decompressed);
    total += blob.size();
  }
  std::sort(times.begin(), times.end());
  const Cost all = use(blobs.data(), blobs.size());
  std::printf(
      R"({"median_ms": %f, "most_decompressed": %zu, "one_keeps": %zu, "all_ms": %f, "all_keep": %f, "all_decompress": %f})",
      times[times.size() / 2], most_decompressed, most_kept, all.milliseconds,
      1 + 1.0 * all.kept / total, 1.0 * all.decompressed / total);
}

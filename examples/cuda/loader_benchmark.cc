// Times get() for a loaded kernel, on one thread and on eight at once. Needs eight idle cores.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "examples/cuda/cases.h"
#include "examples/cuda/context.h"
#include "kernel_embed/cuda.h"

namespace {

constexpr int kCalls = 500000, kRounds = 7;

kernel_embed::cuda::Loader loader(cases::kernels());

// Returns the nanoseconds per call of the slowest thread.
double round_on(int count, CUcontext context) {
  std::vector<double> times(count);
  std::vector<std::thread> threads;
  std::atomic<int> ready{0};
  for (double& time : times) {
    threads.emplace_back([&, result = &time] {
      check(cuCtxSetCurrent(context));
      for (++ready; ready < count;) std::this_thread::yield();
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < kCalls; ++i) check(loader.get("multiply").error);
      const std::chrono::duration<double, std::nano> took =
          std::chrono::steady_clock::now() - start;
      *result = took.count() / kCalls;
    });
  }
  for (std::thread& thread : threads) thread.join();
  return *std::max_element(times.begin(), times.end());
}

double median_on(int count, CUcontext context) {
  std::vector<double> rounds(kRounds);
  for (double& time : rounds) time = round_on(count, context);
  std::sort(rounds.begin(), rounds.end());
  return rounds[kRounds / 2];
}

}  // namespace

int main() {
  use_first_device();
  CUcontext context = nullptr;
  check(cuCtxGetCurrent(&context));
  check(loader.get("multiply").error);
  const double one = median_on(1, context), eight = median_on(8, context);
  std::printf("1 thread: %.1f ns\n8 threads: %.1f ns\nratio: %.2f\n", one, eight, eight / one);
}

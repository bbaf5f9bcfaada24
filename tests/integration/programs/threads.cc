// All threads race for the first use of every blob.
#include <atomic>
#include <fstream>
#include <iterator>
#include <thread>
#include <vector>

#include "k.h"
#include "tests/support/check.h"

int main() {
  constexpr int kThreads = 16;
  const kernel_embed::Map& map = k::kernels();
  std::vector<std::vector<const char*>> seen(kThreads);
  std::atomic<int> waiting = kThreads;
  std::vector<std::thread> threads;
  for (auto& addresses : seen) {
    threads.emplace_back([&, &addresses = addresses] {
      for (--waiting; waiting;) std::this_thread::yield();
      for (const kernel_embed::Blob& blob : map) {
        addresses.push_back(blob.data());
        CHECK(addresses.back() && addresses.back()[1] == 'E');
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const auto& addresses : seen) CHECK(addresses == seen[0]);
  for (const kernel_embed::Blob& blob : map) {
    std::ifstream file(blob.key().data(), std::ios::binary);
    CHECK(blob.bytes() == std::string(std::istreambuf_iterator<char>(file), {}));
  }
}

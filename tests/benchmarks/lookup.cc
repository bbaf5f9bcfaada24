// Times a lookup that reads the blob's size, one that also takes its address, and the baseline's
// constructor.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <vector>

#include "ours.h"

using Clock = std::chrono::steady_clock;

// Within one file, globals are made in order.
static const Clock::time_point before_baseline = Clock::now();
#include "baseline.h"
static const Clock::time_point after_baseline = Clock::now();

template <typename Lookup>
double nanoseconds_each(const std::vector<std::string>& keys, Lookup lookup) {
  constexpr int kRounds = 10;
  std::uintptr_t sum = 0;
  const Clock::time_point start = Clock::now();
  for (int round = 0; round < kRounds; ++round) {
    for (const std::string& key : keys) {
      const std::string_view bytes = lookup(key);
      sum += reinterpret_cast<std::uintptr_t>(bytes.data()) + bytes.size();
    }
  }
  const std::chrono::duration<double, std::nano> elapsed = Clock::now() - start;
  asm volatile("" : : "r"(sum));
  return elapsed.count() / kRounds / keys.size();
}

int main() {
  const kernel_embed::Map& map = ours::kernels();
  std::vector<std::string> keys;
  for (const kernel_embed::Blob& blob : map) keys.emplace_back(blob.key());
  std::shuffle(keys.begin(), keys.end(), std::mt19937(1));
  // Short turns, so that a change in the machine's load falls on both alike.
  std::vector<double> theirs, found, with_data;
  for (int turn = 0; turn < 51; ++turn) {
    theirs.push_back(
        nanoseconds_each(keys, [](const std::string& key) { return baseline.find(key)->second; }));
    found.push_back(nanoseconds_each(keys, [&](const std::string& key) {
      return std::string_view(key.data(), map.find(key)->size());
    }));
    with_data.push_back(
        nanoseconds_each(keys, [&](const std::string& key) { return map.find(key)->bytes(); }));
  }
  for (auto* times : {&theirs, &found, &with_data}) std::sort(times->begin(), times->end());
  std::printf(R"({"unordered_map_ns": %f, "find_ns": %f, "data_ns": %f, "constructor_us": %f})",
              theirs[25], found[25], with_data[25],
              std::chrono::duration<double, std::micro>(after_baseline - before_baseline).count());
}

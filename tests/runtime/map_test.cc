// The interface that every storage must keep, both ours and AITER's.
#include <atomic>
#include <fstream>
#include <iterator>
#include <new>
#include <vector>

#include "tests/support/check.h"

// As AITER includes it.
#ifdef AITER_EMBEDDED_HSA_HEADER
#include AITER_EMBEDDED_HSA_HEADER
#endif

static std::atomic<int> allocations;

void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace {

const kernel_embed::Map& map = under::test::kernels();
const char* const bytes_before_main = under::test::kernels().find("hsa/gfx950/add.co")->data();

std::string source_of(std::string_view key) {
  std::ifstream file("examples/quickstart/" + std::string(key), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void holds_each_file_in_key_order() {
  std::vector<std::string_view> keys;
  for (const kernel_embed::Blob& blob : map) {
    keys.push_back(blob.key());
    CHECK(blob.size() > 0 && blob.bytes() == source_of(blob.key()) && blob.error().empty());
    CHECK(reinterpret_cast<std::uintptr_t>(blob.data()) % 4096 == 0 &&
          blob.data()[blob.size()] == 0);
    CHECK(blob.arch() == blob.key().substr(4, 6) && blob.archs().size() == 1);
    CHECK(blob.kernels().size() == 1 && blob.kernels()[0].blob().key() == blob.key());
  }
  CHECK((keys == std::vector<std::string_view>{"hsa/gfx942/add.co", "hsa/gfx942/scale.co",
                                               "hsa/gfx950/add.co", "hsa/gfx950/scale.co"}));
  CHECK(map.size() == 4 && map.begin()->key() == keys[0]);
}

void finds_only_whole_keys() {
  for (const char* key :
       {"", "hsa", "hsa/gfx942/add.c", "hsa/gfx942/add.co ", "hsa/gfx942/bdd.co"}) {
    CHECK(!map.find(key));
  }
  CHECK(bytes_before_main && map.find("hsa/gfx950/add.co")->data() == bytes_before_main);
}

void looks_up_without_allocating() {
  const int before = allocations;
  CHECK(map.find("hsa/gfx942/scale.co")->kernels()[0].name() == "scale");
  CHECK(map.resolve("add", "gfx942:sramecc+:xnack-")->args().size() >= 4);
  CHECK(AITER_EMBEDDED_HSA_MAP.count("hsa/gfx942/add.co") == 1);
  CHECK(allocations == before);
}

const void* load_as_aiter_does(const std::string& arch, const char* file) {
  const std::string key = "hsa/" + arch + "/" + file;
  auto found = AITER_EMBEDDED_HSA_MAP.find(key);
  return found == AITER_EMBEDDED_HSA_MAP.end() ? nullptr : found->second.data();
}

void stands_in_for_the_unordered_map() {
  CHECK(load_as_aiter_does("gfx950", "add.co") == bytes_before_main);
  CHECK(load_as_aiter_does("gfx90a", "add.co") == nullptr);
  CHECK(aiter_hsa::embedded_hsa_map.size() == 4 && AITER_EMBEDDED_HSA_MAP.count("nope") == 0);
  std::size_t seen = 0;
  for (auto& [key, bytes] : AITER_EMBEDDED_HSA_MAP) {
    const std::string copy = key;
    CHECK(bytes == source_of(key.c_str()) && AITER_EMBEDDED_HSA_MAP.at(copy) == bytes);
    ++seen;
  }
  CHECK(seen == 4);
  try {
    AITER_EMBEDDED_HSA_MAP.at("nope");
    CHECK(false);
  } catch (const std::out_of_range&) {
  }
}

}  // namespace

int main() {
  holds_each_file_in_key_order();
  finds_only_whole_keys();
  looks_up_without_allocating();
  stands_in_for_the_unordered_map();
}

// Opens each pack with those before it as its deps, and prints the last one's map or its error.
#include <cstdio>
#include <deque>
#include <fstream>
#include <iterator>
#include <vector>

#include "kernel_embed/pack.h"
#include "print_map.h"

int main(int, char** argv) {
  std::deque<std::string> files;
  std::deque<kernel_embed::Pack> packs;
  std::vector<const kernel_embed::Pack*> deps;
  while (*++argv) {
    std::ifstream file(*argv, std::ios::binary);
    const std::string& bytes =
        files.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
    deps.push_back(&packs.emplace_back(bytes.data(), bytes.size(), deps.data(), deps.size()));
  }
  if (packs.back().error()) return std::fputs(packs.back().error(), stderr), 1;
  const kernel_embed::Map& map = packs.back().map();
  for (const kernel_embed::Blob& blob : map) {
    if (!map.find(blob.key())) return std::fputs("find misses a key", stderr), 1;
  }
  print_map(map);
}

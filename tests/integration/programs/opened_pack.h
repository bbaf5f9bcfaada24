// Gives probe.cc the file v1.pack as if it were a linked map.
#include <fstream>
#include <iterator>

#include "kernel_embed/pack.h"

namespace v1 {

inline const kernel_embed::Map& kernels() {
  static std::ifstream file("v1.pack", std::ios::binary);
  static const std::string bytes(std::istreambuf_iterator<char>(file), {});
  static const kernel_embed::Pack pack(bytes.data(), bytes.size());
  return pack.map();
}

}  // namespace v1

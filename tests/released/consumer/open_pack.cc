#include <cstdint>
#include <cstring>
#include <vector>

#include "expect.h"
#include "kernel_embed/pack.h"
#include "print_map.h"

int main(int, char** argv) {
  const std::string bytes = read_file(argv[1]);
  std::vector<std::uint64_t> aligned(bytes.size() / 8 + 1);
  std::memcpy(aligned.data(), bytes.data(), bytes.size());

  const kernel_embed::Pack cut(aligned.data(), 8);
  EXPECT(cut.error() != nullptr && cut.map().empty());

  const kernel_embed::Pack pack(aligned.data(), bytes.size());
  if (const char* why = pack.error()) return std::fprintf(stderr, "%s\n", why), 1;
  print_map(pack.map());
}

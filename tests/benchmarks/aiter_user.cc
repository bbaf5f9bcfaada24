// The least that a user of AITER's map does: it writes out the bytes of each key that it is given.
#include <cstdio>

#include HEADER

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const auto found = AITER_EMBEDDED_HSA_MAP.find(std::string(argv[i]));
    if (found == AITER_EMBEDDED_HSA_MAP.end()) return 1;
    const std::string_view bytes = found->second;
    std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  }
}

// The least that a user of AITER's map does.
#include HEADER

int main(int, char** argv) {
  const auto found = AITER_EMBEDDED_HSA_MAP.find(std::string(argv[0]));
  return found != AITER_EMBEDDED_HSA_MAP.end() && found->second.data() != nullptr;
}

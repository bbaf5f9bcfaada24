#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#define EXPECT(...)                                                                  \
  do {                                                                               \
    if (!(__VA_ARGS__)) {                                                            \
      std::fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #__VA_ARGS__); \
      std::abort();                                                                  \
    }                                                                                \
  } while (false)

inline std::string read_file(const char* path) {
  std::FILE* file = std::fopen(path, "rb");
  EXPECT(file);
  std::string bytes;
  for (int byte; (byte = std::fgetc(file)) != EOF;) bytes += static_cast<char>(byte);
  std::fclose(file);
  return bytes;
}

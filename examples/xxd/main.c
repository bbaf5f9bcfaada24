// This program was written for the arrays of `xxd -i`. It does not know which tool defines them.
#include <stdio.h>

#include "shaders.h"

static void describe(const char* name, const unsigned char* bytes, unsigned int size) {
  unsigned int sum = 0;
  for (unsigned int at = 0; at < size; ++at) sum = sum * 31 + bytes[at];
  printf("%s: %u bytes, checksum %08x\n", name, size, sum);
}

int main(void) {
  describe("SPIR-V", add_spv, add_spv_len);
  describe("Metal", add_metal, add_metal_len);
  return 0;
}

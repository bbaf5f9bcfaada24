"""A C program that uses the `symbols` of a map, with what it is built from and what it prints."""

from tests.support import ADD_942, SCALE_942

FILES = {"gfx942/add.co": ADD_942, "gfx942/scale.co": SCALE_942}
C_PROGRAM = """#include <stdio.h>
#include "{header}"
static const struct {{ const unsigned char* bytes; const unsigned int* size; }} table[] = {{
  {{cubin_add, &cubin_add_len}}, {{cubin_scale, &cubin_scale_len}}}};
int main(void) {{
  for (int row = 0; row < 2; ++row) {{
    for (unsigned at = 0; at < *table[row].size; ++at) printf("%02x", table[row].bytes[at]);
    printf("\\n");
  }}
}}
"""
PRINTED = "".join(f"{path.read_bytes().hex()}\n" for path in FILES.values())

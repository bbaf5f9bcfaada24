/* resolve.cc in C, and with `list`, all that the C API tells of the map. */
#include <stdio.h>
#include <string.h>

#include "k.h"

static void list(const kernel_embed_map* map) {
  kernel_embed_blob blob, found;
  kernel_embed_kernel kernel;
  kernel_embed_arg arg;
  const char* text;
  char why[8];
  printf("%zu blobs\n", kernel_embed_count(map));
  for (size_t b = 0; kernel_embed_at(map, b, &blob); ++b) {
    if (!kernel_embed_find(map, kernel_embed_blob_key(blob), &found)) return;
    const char* data = (const char*)kernel_embed_blob_data(found);
    const size_t length = kernel_embed_blob_error(found, why, sizeof why);
    printf("%s %s %zu %zu %.3s [%s] %d", kernel_embed_blob_key(found),
           kernel_embed_blob_format(found), kernel_embed_blob_size(found),
           kernel_embed_blob_alignment(found), data ? data + 1 : "", why, length > sizeof why);
    for (size_t i = 0; (text = kernel_embed_blob_arch(blob, i)); ++i) printf(" %s", text);
    for (size_t k = 0; kernel_embed_blob_kernel(blob, k, &kernel); ++k) {
      printf("\n%s in %s", kernel_embed_kernel_name(kernel),
             kernel_embed_blob_key(kernel_embed_kernel_blob(kernel)));
      for (size_t i = 0; (text = kernel_embed_kernel_alias(kernel, i)); ++i) printf(" %s", text);
      for (size_t i = 0; (text = kernel_embed_kernel_launch_tag(kernel, i)); ++i)
        printf(" %s", text);
      for (int n = KERNEL_EMBED_ARG_COUNT; n <= KERNEL_EMBED_VECTOR_REGISTERS; ++n) {
        printf(" %u", kernel_embed_kernel_number(kernel, (kernel_embed_number)n));
      }
      for (size_t i = 0; kernel_embed_kernel_arg(kernel, i, &arg); ++i) {
        printf("\n%s %s %s %u %u %u %u %d", arg.name, arg.kind, arg.type, arg.offset, arg.size,
               arg.set, arg.binding, arg.hidden);
      }
    }
    printf("\n");
  }
}

int main(int argc, char** argv) {
  const kernel_embed_map* map = k_kernels();
  kernel_embed_kernel kernel;
  char text[1 << 16];
  if (strcmp(argv[1], "list") == 0) {
    kernel_embed_set_sidecar_directories(map, (const char* const*)argv + 2, (size_t)argc - 2);
    list(map);
    return kernel_embed_resolve(map, "absent", "gfx942", NULL, &kernel);
  }
  const bool resolves = kernel_embed_resolve(map, argv[1], argv[2], argv[3], &kernel);
  const size_t length = kernel_embed_explain(map, argv[1], argv[2], argv[3], NULL, 0);
  kernel_embed_explain(map, argv[1], argv[2], argv[3], text, sizeof text);
  printf("%s\n%s\n", resolves ? kernel_embed_kernel_target(kernel) : "", text);
  return length != strlen(text);
}

// A library's way in to its map `k`: the bytes of a key, if the kernel resolves to them too.
#include "k.h"

extern "C" const char* entry(const char* key, const char* name, std::size_t* size) {
  const auto blob = k::kernels().find(key);
  const auto kernel = k::kernels().resolve(name, "gfx942:sramecc+:xnack-");
  if (!blob || !kernel || kernel->blob().data() != blob->data()) return nullptr;
  *size = blob->size();
  return blob->data();
}

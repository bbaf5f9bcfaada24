// What a test's shared library offers of its map `k`.
#include "k.h"

extern "C" const char* first_arch() { return k::kernels().begin()->arch().data(); }

// Reads the last byte of each blob, and gives the first blob's address, or null if any is missing.
extern "C" const char* use_all() {
  for (const kernel_embed::Blob& blob : k::kernels()) {
    const volatile char* bytes = blob.data();
    if (!bytes || bytes[blob.size()] != 0) return nullptr;
  }
  return k::kernels().begin()->data();
}

#ifdef AITER_EMBEDDED_HSA_MAP
extern "C" const char* first_aiter_key() { return AITER_EMBEDDED_HSA_MAP.begin()->first.c_str(); }
#endif

#ifdef USE_IN_CONSTRUCTOR
static struct Early {
  const char* const bytes = use_all();
  ~Early() {
    if (static_cast<const volatile char*>(bytes)[1] != 'E') __builtin_trap();
  }
} early;
#endif

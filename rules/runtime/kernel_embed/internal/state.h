// All of a map that changes. Not for direct use.
// It has a file of its own, since <atomic> is slow to compile and lookups have no need of it.
#ifndef KERNEL_EMBED_INTERNAL_STATE_H_
#define KERNEL_EMBED_INTERNAL_STATE_H_

#include <atomic>

#include "kernel_embed/internal/abi.h"

KERNEL_EMBED_BEGIN_INTERNAL

struct Cache;

// It is zero at start-up.
struct State {
  std::atomic<Cache*> cache{nullptr};
};

KERNEL_EMBED_END_INTERNAL

#endif  // KERNEL_EMBED_INTERNAL_STATE_H_

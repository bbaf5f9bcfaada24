/* The runtime for C99 and for any language's FFI. docs/c.md is the manual.
 *
 * A map's `c_function` gives its handle. Each function here is the C++ member of that name in
 * kernel_embed.h. Strings end in a NUL, and stay valid until the map's library is unloaded.
 */
#ifndef KERNEL_EMBED_C_API_H_
#define KERNEL_EMBED_C_API_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(__GNUC__) || defined(_WIN32) || defined(__CYGWIN__)
#define KERNEL_EMBED_C_VISIBILITY
#elif defined(KERNEL_EMBED_HIDDEN)
#define KERNEL_EMBED_C_VISIBILITY __attribute__((visibility("hidden")))
#elif defined(KERNEL_EMBED_DEFINES_C_API) && defined(__ELF__)
/* C names carry no version, so each library must keep to its own. */
#define KERNEL_EMBED_C_VISIBILITY __attribute__((visibility("protected")))
#else
#define KERNEL_EMBED_C_VISIBILITY __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
#define KERNEL_EMBED_C_API extern "C" KERNEL_EMBED_C_VISIBILITY
#else
#define KERNEL_EMBED_C_API KERNEL_EMBED_C_VISIBILITY
#endif

typedef struct kernel_embed_map kernel_embed_map;

/* Small values, to be filled in by a function that returns true. Their fields are private. */
typedef struct kernel_embed_blob {
  const void* source;
  uint32_t row;
} kernel_embed_blob;

typedef struct kernel_embed_kernel {
  const void* source;
  uint32_t row;
} kernel_embed_kernel;

typedef struct kernel_embed_arg {
  const char *name, *kind, *type;
  uint32_t offset, size, set, binding;
  bool hidden;
} kernel_embed_arg;

/* What kernel_embed_kernel_number gives. Zero means that the format does not say. */
typedef enum kernel_embed_number {
  KERNEL_EMBED_ARG_COUNT,
  KERNEL_EMBED_ARGS_SIZE,
  KERNEL_EMBED_WORKGROUP_X,
  KERNEL_EMBED_WORKGROUP_Y,
  KERNEL_EMBED_WORKGROUP_Z,
  KERNEL_EMBED_MAX_WORKGROUP_SIZE,
  KERNEL_EMBED_SHARED_BYTES,
  KERNEL_EMBED_DYNAMIC_SHARED_BYTES,
  KERNEL_EMBED_PRIVATE_BYTES,
  KERNEL_EMBED_WAVEFRONT_SIZE,
  KERNEL_EMBED_SCALAR_REGISTERS,
  KERNEL_EMBED_VECTOR_REGISTERS
} kernel_embed_number;

/* A function that takes a position gives false or NULL past the end, so a loop needs no count.
 * One that writes text does as snprintf: it returns the whole length, and cuts the text to fit. */

KERNEL_EMBED_C_API size_t kernel_embed_count(const kernel_embed_map* map);
KERNEL_EMBED_C_API bool kernel_embed_at(const kernel_embed_map* map, size_t position,
                                        kernel_embed_blob* blob);
KERNEL_EMBED_C_API bool kernel_embed_find(const kernel_embed_map* map, const char* key,
                                          kernel_embed_blob* blob);
/* `key_prefix` may be NULL. */
KERNEL_EMBED_C_API bool kernel_embed_resolve(const kernel_embed_map* map, const char* name,
                                             const char* device, const char* key_prefix,
                                             kernel_embed_kernel* kernel);
KERNEL_EMBED_C_API size_t kernel_embed_explain(const kernel_embed_map* map, const char* name,
                                               const char* device, const char* key_prefix,
                                               char* text, size_t capacity);
KERNEL_EMBED_C_API bool kernel_embed_set_sidecar_directories(const kernel_embed_map* map,
                                                             const char* const* directories,
                                                             size_t count);

KERNEL_EMBED_C_API const char* kernel_embed_blob_key(kernel_embed_blob blob);
KERNEL_EMBED_C_API const char* kernel_embed_blob_format(kernel_embed_blob blob);
KERNEL_EMBED_C_API const char* kernel_embed_blob_arch(kernel_embed_blob blob, size_t position);
KERNEL_EMBED_C_API size_t kernel_embed_blob_size(kernel_embed_blob blob);
KERNEL_EMBED_C_API size_t kernel_embed_blob_alignment(kernel_embed_blob blob);
/* NULL where the bytes cannot be had, and then kernel_embed_blob_error says why. */
KERNEL_EMBED_C_API const void* kernel_embed_blob_data(kernel_embed_blob blob);
KERNEL_EMBED_C_API size_t kernel_embed_blob_error(kernel_embed_blob blob, char* text,
                                                  size_t capacity);
KERNEL_EMBED_C_API bool kernel_embed_blob_kernel(kernel_embed_blob blob, size_t position,
                                                 kernel_embed_kernel* kernel);

KERNEL_EMBED_C_API const char* kernel_embed_kernel_name(kernel_embed_kernel kernel);
KERNEL_EMBED_C_API const char* kernel_embed_kernel_target(kernel_embed_kernel kernel);
KERNEL_EMBED_C_API const char* kernel_embed_kernel_alias(kernel_embed_kernel kernel,
                                                         size_t position);
KERNEL_EMBED_C_API const char* kernel_embed_kernel_launch_tag(kernel_embed_kernel kernel,
                                                              size_t position);
KERNEL_EMBED_C_API kernel_embed_blob kernel_embed_kernel_blob(kernel_embed_kernel kernel);
KERNEL_EMBED_C_API uint32_t kernel_embed_kernel_number(kernel_embed_kernel kernel,
                                                       kernel_embed_number which);
KERNEL_EMBED_C_API bool kernel_embed_kernel_arg(kernel_embed_kernel kernel, size_t position,
                                                kernel_embed_arg* arg);

#endif /* KERNEL_EMBED_C_API_H_ */

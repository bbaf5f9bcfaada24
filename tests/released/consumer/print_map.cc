#include "print_map.h"

#include <array>
#include <cstdint>

#include "expect.h"

namespace {

using kernel_embed::Arg;
using kernel_embed::Blob;
using kernel_embed::Kernel;
using kernel_embed::List;

void print(const Arg& arg);
void print(const Kernel& kernel);
void print(const Blob& blob);

void print(std::size_t number) { std::printf("%zu", number); }

void print(std::string_view text) {
  EXPECT(text.data()[text.size()] == '\0');
  std::printf("\"%s\"", text.data());
}

template <typename Items>
void print_each(const Items& items) {
  const char* separator = "";
  std::printf("[");
  for (const auto& item : items) {
    std::printf("%s", separator);
    print(item);
    separator = ",";
  }
  std::printf("]");
}

template <typename T>
void print(const List<T>& list) {
  print_each(list);
}
void print(const std::array<std::uint32_t, 3>& sizes) { print_each(sizes); }

#define FIELD(object, name) (std::printf("\"" #name "\":"), print(object.name()), std::printf(","))
#define LAST_FIELD(object, name) \
  (std::printf("\"" #name "\":"), print(object.name()), std::printf("}"))

void print(const Arg& arg) {
  std::printf("{");
  FIELD(arg, name);
  FIELD(arg, kind);
  FIELD(arg, type);
  FIELD(arg, offset);
  FIELD(arg, size);
  FIELD(arg, set);
  LAST_FIELD(arg, binding);
  EXPECT(arg.hidden() == (arg.kind().substr(0, 7) == "hidden_"));
}

void print(const Kernel& kernel) {
  std::printf("{");
  FIELD(kernel, name);
  FIELD(kernel, aliases);
  FIELD(kernel, target);
  FIELD(kernel, args);
  FIELD(kernel, args_size);
  FIELD(kernel, workgroup_size);
  FIELD(kernel, max_workgroup_size);
  FIELD(kernel, shared_bytes);
  FIELD(kernel, dynamic_shared_bytes);
  FIELD(kernel, private_bytes);
  FIELD(kernel, wavefront_size);
  FIELD(kernel, scalar_registers);
  FIELD(kernel, vector_registers);
  LAST_FIELD(kernel, launch_tags);
}

void print(const Blob& blob) {
  const char* data = blob.data();
  if (!data) std::fprintf(stderr, "%s\n", blob.error().c_str());
  EXPECT(data && blob.error().empty() && data[blob.size()] == '\0');
  EXPECT(reinterpret_cast<std::uintptr_t>(data) % blob.alignment() == 0);
  std::printf("{\"bytes\":\"");
  for (unsigned char byte : blob.bytes()) std::printf("%02x", byte);
  std::printf("\",");
  FIELD(blob, key);
  FIELD(blob, format);
  FIELD(blob, archs);
  FIELD(blob, size);
  FIELD(blob, alignment);
  LAST_FIELD(blob, kernels);
}

}  // namespace

void print_map(const kernel_embed::Map& map) {
  print_each(map);
  for (const Blob& blob : map) {
    EXPECT(map.find(blob.key())->data() == blob.data());
    for (Kernel kernel : blob.kernels()) {
      const std::string_view device = blob.format() == "ptx" ? "sm_90" : kernel.target();
      const auto found = map.resolve(kernel.name(), device, blob.key());
      EXPECT(found && found->blob().key() == blob.key());
      for (std::string_view alias : kernel.aliases()) {
        const auto aliased = map.resolve(alias, device, blob.key());
        EXPECT(aliased && aliased->name() == kernel.name());
      }
    }
  }
}

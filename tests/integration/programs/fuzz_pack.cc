// A libFuzzer target that opens a pack and reads all of it.
#include <cstdlib>
#include <vector>

#include "kernel_embed/pack.h"
#include "lazy.h"

namespace {

using namespace kernel_embed;
using namespace kernel_embed::internal;

// Random changes would nearly all fail a checksum, and reach none of the code behind it.
void repair_checksums(char* bytes, std::size_t size) {
  for (std::size_t at = 0, part = 0; part < 2 && size - at >= sizeof(PartHeader); ++part) {
    auto& header = *reinterpret_cast<PartHeader*>(bytes + at);
    if (header.size < sizeof header || header.size % 8 || header.size > size - at) return;
    if (part == 1 && header.size >= sizeof(Index)) {
      const auto& index = *reinterpret_cast<Index*>(bytes + at);
      const u64 end = index.extents.offset + u64{index.extents.count} * sizeof(ExtentRow);
      for (u32 i = 0; index.extents.offset % 8 == 0 && index.extents.offset >= sizeof index &&
                      end <= header.size && i < index.extents.count;
           ++i) {
        auto& extent = const_cast<ExtentRow&>(index.rows(index.extents)[i]);
        if (extent.offset < at && extent.stored_size < at - extent.offset) {
          extent.stored_crc = crc32(bytes + extent.offset, extent.stored_size);
        }
        // A pack may claim 4 GiB, which the fuzzer would report as an allocation too large.
        if (extent.codec != kRaw) extent.size %= 1 << 20;
      }
      header.body_crc = crc32(&header + 1, header.size - sizeof header);
    }
    header.header_crc = crc32(&header, offsetof(PartHeader, header_crc));
    at += header.size;
  }
}

volatile u32 sink;

void touch(std::string_view text) {
  if (text.data()) sink = crc32(text.data(), text.size() + 1);
}

void read_all(const Map& map) {
  map.find("absent");
  for (const Blob& blob : map) {
    map.find(blob.key());
    for (std::string_view text : {blob.key(), blob.format(), blob.arch(), blob.bytes()})
      touch(text);
    for (std::string_view arch : blob.archs()) touch(arch);
    for (const Kernel& kernel : blob.kernels()) {
      touch(kernel.blob().key());
      touch(map.explain(kernel.name(), kernel.target()));
      map.resolve(kernel.name(), "gfx950:sramecc+:xnack-", "hsa");
      for (std::string_view alias : kernel.aliases()) touch(alias);
      for (std::string_view tag : kernel.launch_tags()) touch(tag);
      for (const Arg& arg : kernel.args()) {
        for (std::string_view text : {arg.name(), arg.kind(), arg.type()}) touch(text);
      }
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  std::vector<char> bytes(data, data + size);
  read_all(Pack(bytes.data(), size).map());
  repair_checksums(bytes.data(), size);
  read_all(Pack(bytes.data(), size).map());
  return 0;
}

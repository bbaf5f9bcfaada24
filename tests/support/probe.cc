// Prints what the map MAP of the header HEADER holds, for tests in Python to compare.
// Its arguments, if any, name the folders of the side-cars.
#include <cstdio>

#include HEADER

int main([[maybe_unused]] int argc, [[maybe_unused]] char** argv) {
  const kernel_embed::Map& map = MAP::kernels();
#ifdef KERNEL_EMBED_SIDECAR_H_
  if (argc > 1) kernel_embed::set_sidecar_directories(map, {argv[1], argc > 2 ? argv[2] : ""});
#endif
  std::uint32_t table[256];
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    table[byte] = byte;
    for (int bit = 0; bit < 8; ++bit)
      table[byte] = table[byte] >> 1 ^ (table[byte] & 1) * 0xEDB88320;
  }
  for (const kernel_embed::Blob& listed : map) {
    const std::optional<kernel_embed::Blob> blob = map.find(listed.key());
    if (!blob || blob->data() != listed.data() || (blob->data() && blob->data()[blob->size()]))
      return 1;
    std::uint32_t crc = 0xFFFFFFFF;
    for (char byte : blob->bytes())
      crc = crc >> 8 ^ table[(crc ^ static_cast<unsigned char>(byte)) & 0xFF];
    const auto address = reinterpret_cast<std::uintptr_t>(blob->data());
    for (char byte : blob->key()) std::printf("%02x", static_cast<unsigned char>(byte));
    std::printf("\t%llu\t%u\t%llu\t%s\t%s\n", static_cast<unsigned long long>(blob->size()), ~crc,
                static_cast<unsigned long long>(address & (0 - address)), blob->arch().data(),
                blob->error().c_str());
  }
}

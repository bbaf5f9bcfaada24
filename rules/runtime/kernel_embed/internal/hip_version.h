// What each version of HIP can load. docs/loaders.md has the same table. Not for direct use.
#ifndef KERNEL_EMBED_INTERNAL_HIP_VERSION_H_
#define KERNEL_EMBED_INTERNAL_HIP_VERSION_H_

#include <string>
#include <string_view>

#include "kernel_embed/internal/loader.h"

KERNEL_EMBED_BEGIN_INTERNAL

class HipVersion {
 public:
  // As hipRuntimeGetVersion gives it.
  explicit HipVersion(int number) noexcept : release_(number / 100000) {}

  // Before 6.2, HIP takes a compressed bundle for ELF, and reads out of bounds.
  bool may_crash_on(std::string_view image) const noexcept {
    return release_ < 602 && compressed_version(image) != 0;
  }

  // 6.0 to 6.3 open the file behind an image again, by a path that they cut at the first space.
  bool reopens_files() const noexcept { return release_ >= 600 && release_ < 604; }

  // A line for each thing in the kernel's file that is too new, with the way out. Else empty.
  std::string too_old_for(const Kernel& kernel, std::string_view device) const {
    std::string lines;
    const auto needs = [&](int release, const std::string& what, const std::string& flag) {
      if (release_ >= release) return;
      lines += "\n  HIP " + name(release_) + " is too old for " + what + ": use HIP " +
               name(release) + " or later, or compile with " + flag;
    };
    const std::string_view image = kernel.blob().bytes();
    if (const int version = compressed_version(image)) {
      needs(version < 3 ? 602 : 604, "a compressed bundle of version " + decimal(version),
            "--no-offload-compress");
    } else if (const int version_inside = code_object_version(image); version_inside > 4) {
      needs(version_inside == 5 ? 506 : 603, "code object version " + decimal(version_inside),
            release_ < 506 ? "-mcode-object-version=4" : "-mcode-object-version=5");
    }
    if (kernel.target().find("-generic") != std::string_view::npos) {
      needs(604, "the generic target " + std::string(kernel.target()),
            "--offload-arch=" + std::string(device.substr(0, device.find(':'))));
    }
    return lines;
  }

 private:
  static std::string name(int release) {
    return decimal(release / 100) + "." + decimal(release % 100);
  }

  // 0 unless it is a compressed bundle.
  static int compressed_version(std::string_view image) noexcept {
    return image.size() > 4 && image.substr(0, 4) == "CCOB" ? image[4] : 0;
  }

  // Of a code object, or of the first in a plain bundle. ELF's ABI version counts from version 2.
  static int code_object_version(std::string_view image) noexcept {
    const std::string_view hsa_elf = "\177ELF\2\1\1\100";
    const std::size_t at = image.find(hsa_elf);
    return at == std::string_view::npos ? 0 : image.data()[at + hsa_elf.size()] + 2;
  }

  int release_;  // 6.3 is 603.
};

KERNEL_EMBED_END_INTERNAL

#endif  // KERNEL_EMBED_INTERNAL_HIP_VERSION_H_

// Every member of AITER's map. Runs among the kernel files.
#include AITER_EMBEDDED_HSA_HEADER

#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <type_traits>

#include "expect.h"

int main() {
  const auto& map = AITER_EMBEDDED_HSA_MAP;
  using Map = std::decay_t<decltype(map)>;
  static_assert(std::is_same_v<Map::mapped_type, std::string_view>);
  EXPECT(&map == &::aiter_hsa::embedded_hsa_map && !map.empty());

  Map::size_type seen = 0;
  for (const auto& [key, bytes] : map) {
    const std::string name = key;
    EXPECT(bytes == read_file(key.c_str()) && map.at(name).data() == bytes.data());
    EXPECT(reinterpret_cast<std::uintptr_t>(bytes.data()) % 4096 == 0);
    EXPECT(map.count(name) == 1 && map.contains(name));
    ++seen;
  }
  EXPECT(seen == 2 && map.size() == 2);

  const Map::const_iterator found = map.find(std::string("hsa/gfx950/add.co"));
  EXPECT(found != map.end());
  const Map::value_type pair = *found;
  const Map::key_type key = found->first;
  EXPECT(key == "hsa/gfx950/add.co" && pair.second.data() == found->second.data());
  Map::iterator step = map.cbegin();
  EXPECT(step++ == map.begin() && ++step == map.cend());
  EXPECT(map.find("absent") == map.end() && !map.contains("absent") && map.count("absent") == 0);
#ifdef ALSO_MAP
  EXPECT(ALSO_MAP::kernels().find(key)->data() == pair.second.data());
#endif
  try {
    static_cast<void>(map.at("absent"));
  } catch (const std::out_of_range&) {
    return 0;
  }
  return 1;
}

// Reads TVM's oldest Metal layout with dmlc-core's own serialiser, prints it, and writes it again.
#include <dmlc/io.h>
#include <dmlc/memory_io.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <map>

struct DataType {
  std::uint8_t code, bits;
  std::uint16_t lanes;
};

struct Function {
  std::string name;
  std::vector<DataType> types;
  std::vector<std::string> tags;

  void Save(dmlc::Stream* out) const {
    out->Write(name);
    out->Write(types);
    out->Write(tags);
  }
  bool Load(dmlc::Stream* in) { return in->Read(&name) && in->Read(&types) && in->Read(&tags); }
};

namespace dmlc {
DMLC_DECLARE_TRAITS(has_saveload, Function, true);
}

int main(int, char** argv) {
  std::ifstream file(argv[1], std::ios::binary);
  std::string bytes(std::istreambuf_iterator<char>(file), {}), again, version, format;
  std::map<std::string, std::string> sources;
  std::map<std::string, Function> functions;

  dmlc::MemoryStringStream reader(&bytes), writer(&again);
  dmlc::Stream &in = reader, &out = writer;
  if (!(in.Read(&version) && in.Read(&sources) && in.Read(&functions) && in.Read(&format)))
    return 1;
  std::cout << version << " " << format;
  for (const auto& [key, function] : functions) {
    std::cout << " " << function.name;
    for (DataType type : function.types) std::cout << " " << +type.code << "/" << +type.bits;
    for (const std::string& tag : function.tags) std::cout << " " << tag;
  }
  out.Write(version);
  out.Write(sources);
  out.Write(functions);
  out.Write(format);
  std::ofstream(argv[2], std::ios::binary) << again;
}

"""A CMake project that uses our module."""

from tests.support import ADD_942, SCALE_942, run

MAKE, NINJA, MULTI = GENERATORS = ["Unix Makefiles", "Ninja", "Ninja Multi-Config"]
HEAD = """cmake_minimum_required(VERSION 3.21)
project(demo CXX)
execute_process(COMMAND kernel-embed path cmake OUTPUT_VARIABLE module OUTPUT_STRIP_TRAILING_WHITESPACE)
include("${module}")
"""
LIST = """#include <cstdio>
#include "k.h"
int main() {
  for (const auto& blob : k::kernels()) std::printf("%s\\t%zu\\n", blob.key().data(), blob.bytes().size());
}
"""
PROGRAM = "add_executable(list list.cc)\ntarget_link_libraries(list k)\n"
ADD, SCALE = ADD_942.stat().st_size, SCALE_942.stat().st_size


class Project:
    def __init__(self, source, generator, environment, *flags):
        self.source, self.binary = source, source.with_name(f"{source.name} build")
        self.is_multi, self.environment = generator == MULTI, environment
        self.cmake(
            "-S", source, "-B", self.binary, "-G", generator, "-DCMAKE_BUILD_TYPE=Debug", *flags
        )

    def cmake(self, *arguments, **options):
        result = run("cmake", *arguments, env=self.environment, **options)
        return result.stdout + result.stderr

    def build(self, config="Debug", **options):
        return self.cmake("--build", self.binary, "--config", config, "-j2", **options)

    def output(self, program, config="Debug"):
        return run(self.binary / (config if self.is_multi else "") / program).stdout

    def sizes(self, config="Debug"):
        lines = self.output("list", config).splitlines()
        return {key: int(size) for key, size in (line.rsplit("\t", 1) for line in lines)}

    def rebuilds_once(self):
        """The log of a build that embeds, after which the next has nothing to do."""
        log, again = self.build(), self.build()
        assert "Embedding" in log
        assert not any(word in again for word in ("Embedding", "Checking the rows", "Linking")), (
            again
        )
        return log

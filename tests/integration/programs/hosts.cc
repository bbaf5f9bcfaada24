// Does with shared libraries what programs such as PyTorch do: `hosts SCENARIO LIBRARY...`.
#include <dlfcn.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/check.h"

namespace {

using Function = const char* (*)();

Function function(void* library, const char* name) {
  CHECK(library && dlsym(library, name));
  return reinterpret_cast<Function>(dlsym(library, name));
}

void side_by_side(char** paths) {
  std::vector<void*> libraries;
  for (; *paths; ++paths) libraries.push_back(dlopen(*paths, RTLD_NOW | RTLD_GLOBAL));
  for (void* library : libraries) {
    std::printf("%s %s\n", function(library, "first_arch")(),
                function(library, "first_aiter_key")());
  }
}

void change_folder(const char* path) {
  const Function use_all = function(dlopen(path, RTLD_NOW), "use_all");
  CHECK(chdir("/") == 0 && use_all());
}

std::size_t heap_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

void load_and_unload(const char* path) {
  std::size_t settled = 0;
  for (int cycle = 0; cycle < 100; ++cycle) {
    void* library = dlopen(path, RTLD_NOW);
    CHECK(function(library, "use_all")() && dlclose(library) == 0);
    if (cycle == 10) settled = heap_bytes();
  }
  CHECK(heap_bytes() < settled + 20000);
  std::ifstream file("/proc/self/maps");
  const std::string maps(std::istreambuf_iterator<char>(file), {});
  CHECK(maps.find(".kpack") == maps.npos && maps.find("libk.so") == maps.npos);
}

// Its blobs must outlive every destructor. This one runs when the library's own have.
const volatile char* kept;

void use_during_exit(const char* path) {
  kept = function(dlopen(path, RTLD_NOW), "use_all")();
  cookie_io_functions_t last = {};
  last.write = [](void*, const char*, std::size_t size) -> ssize_t {
    CHECK(kept[1] == 'E' && write(1, "still there", 11) == 11);
    return static_cast<ssize_t>(size);
  };
  // Streams are flushed last of all.
  std::fputs("unflushed", fopencookie(nullptr, "w", last));
}

// The children start while the thread is in a first use, and later while it finds loaded blobs.
void fork_while_in_use(const char* path) {
  const Function use_all = function(dlopen(path, RTLD_NOW), "use_all");
  std::atomic<bool> done{false};
  std::thread user([&] {
    while (!done) CHECK(use_all());
  });
  for (int i = 0; i < 60; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(use_all() ? 0 : 1);
    }
    int status = 1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  }
  done = true;
  user.join();
}

}  // namespace

int main(int, char** argv) {
  const std::string scenario = argv[1];
  if (scenario == "side_by_side") side_by_side(argv + 2);
  if (scenario == "change_folder") change_folder(argv[2]);
  if (scenario == "load_and_unload") load_and_unload(argv[2]);
  if (scenario == "use_during_exit") use_during_exit(argv[2]);
  if (scenario == "fork") fork_while_in_use(argv[2]);
  std::printf("done\n");
}

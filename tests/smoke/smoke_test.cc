#include "smoke.h"

int main() {
  const auto idle = smoke::kernels().resolve("idle", "sm_90");
  return idle && idle->blob().bytes().substr(0, 8) == ".version" ? 0 : 1;
}

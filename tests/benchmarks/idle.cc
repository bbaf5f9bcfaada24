// Links the map and does next to nothing, to count what start-up costs.
#include "ours.h"

int main() { return ours::kernels().empty(); }

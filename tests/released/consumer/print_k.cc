#include "k.h"
#include "print_map.h"

int main() { print_map(k::kernels()); }

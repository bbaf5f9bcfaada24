#pragma once

#include "kernel_embed/kernel_embed.h"

// Prints each blob as JSON, under the manifest's names, and checks that lookups find it.
void print_map(const kernel_embed::Map& map);

#define DEPTH 3

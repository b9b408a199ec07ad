// Linked first, it marks the start of gcc's table of the program's target regions. See `image.c`.
char *kernels_begin[0] __attribute__((used, section(".gnu.offload_funcs")));

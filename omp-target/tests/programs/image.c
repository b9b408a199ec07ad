// Linked last, it registers an image as gcc 12 does for an NVIDIA GPU, so that the tests need no compiler for one.
// The image has no code. A kernel's name is the address of the host's version.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>

enum { VERSIONS = 1 << 16 | 1, NVIDIA = 5 };

extern char *kernels_begin[];
char *kernels_end[0] __attribute__((used, section(".gnu.offload_funcs")));

static void *host_tables[] = {kernels_begin, kernels_end, 0, 0};
static struct { long texts[2], variables[2]; struct { char *name; long dimensions; } *kernels; unsigned count; } image;

void GOMP_offload_register_ver(unsigned, void *, int, void *), GOMP_offload_unregister_ver(unsigned, void *, int, void *);

__attribute__((constructor)) static void register_image(void) {
  image.count = ((size_t)kernels_end - (size_t)kernels_begin) / sizeof(char *);
  image.kernels = calloc(image.count, sizeof *image.kernels);
  for (unsigned i = 0; i < image.count; i++) asprintf(&image.kernels[i].name, "%p", kernels_begin[i]);
  GOMP_offload_register_ver(VERSIONS, host_tables, NVIDIA, &image);
}

__attribute__((destructor)) static void unregister_image(void) { GOMP_offload_unregister_ver(VERSIONS, host_tables, NVIDIA, &image); }

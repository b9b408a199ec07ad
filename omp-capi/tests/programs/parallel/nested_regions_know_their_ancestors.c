// Every mix of active and serialized levels reports its ancestors, also after an inner region ends.
#include "check.h"

enum { DEPTH = 3 };
struct path {
  int level, active, thread[DEPTH + 1], size[DEPTH + 1];
};
static int leaves;

static void verify(const struct path *path) {
  CHECK_EQ(omp_get_level(), path->level);
  CHECK_EQ(omp_get_active_level(), path->active);
  CHECK_EQ(omp_in_parallel(), path->active > 0);
  CHECK_EQ(omp_get_thread_num(), path->thread[path->level]);
  CHECK_EQ(omp_get_num_threads(), path->size[path->level]);
  for (int level = -1; level <= path->level + 1; level++) {
    int exists = level >= 0 && level <= path->level;
    CHECK_EQ(omp_get_ancestor_thread_num(level), exists ? path->thread[level] : -1);
    CHECK_EQ(omp_get_team_size(level), exists ? path->size[level] : -1);
  }
}

static void descend(struct path path, const int *wanted, int limit) {
  verify(&path);
  if (path.level == DEPTH) {
    bump(&leaves);
    return;
  }
#pragma omp parallel num_threads(*wanted ? *wanted : 4) if (*wanted)
  {
    struct path inner = path;
    inner.level++;
    inner.thread[inner.level] = omp_get_thread_num();
    inner.size[inner.level] = *wanted > 1 && path.active < limit ? *wanted : 1;
    inner.active += inner.size[inner.level] > 1;
    descend(inner, wanted + 1, limit);
#pragma omp barrier
    verify(&inner);
  }
  verify(&path);
}

int main(void) {
  int outer = omp_get_max_threads() < 5 ? omp_get_max_threads() : 5;
  for (int limit = 1; limit <= DEPTH; limit++)
    for (int mix = 0; mix < 8; mix++) {
      // Zero stands for if(0).
      int wanted[DEPTH] = {mix & 1 ? outer : 0, mix & 2 ? 2 : 1, mix & 4 ? 3 : 0}, expected = 1;
      for (int level = 0, active = 0; level < DEPTH; level++)
        if (wanted[level] > 1 && active++ < limit) expected *= wanted[level];
      omp_set_max_active_levels(limit);
      leaves = 0;
      descend((struct path){.size = {1}}, wanted, limit);
      CHECK_EQ(leaves, expected);
    }
}

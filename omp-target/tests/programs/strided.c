// Strided updates that clang describes only in part. An argument says that the items' spellings are recorded.
#include "check.h"

enum { ROWS = 10, COLUMNS = 13, CELLS = ROWS * COLUMNS };
static int zero = 0, one = 1, two = 2, columns = COLUMNS;

static struct {
  int before, also_before, grid[ROWS][COLUMNS], between, line[COLUMNS], after;
} s, *ps = &s;
static int grid[ROWS][COLUMNS], cube[2][5][COLUMNS], *rows[ROWS];

// Checks that an update of the items fetches the listed elements of `array`, an array of `CELLS`, and no others.
#define MOVES(array, cells, ...) \
  do { \
    int *flat = (int *)(array), wanted[] = {UNWRAP cells}; \
    memset(flat, 0, sizeof(int[CELLS])); \
    PRAGMA(omp target update from(__VA_ARGS__)) \
    for (int i = 0; i < LENGTH(wanted); i++) CHECK_EQ(flat[wanted[i]]++, -1); \
    CHECK_ALL(flat, CELLS, 0); \
  } while (0)
#define UNWRAP(...) __VA_ARGS__
#define AT(row, column) ((row) * COLUMNS + (column))

static void plain_arrays(void) {
  int(*flexible)[columns] = grid;
  MOVES(grid, (AT(1, 2), AT(1, 5), AT(2, 2), AT(2, 5)), grid[1:2][2:2:3]);
  MOVES(grid, (AT(0, 0), AT(0, 1), AT(2, 0), AT(2, 1)), grid[0:2:2][0:two]);
  MOVES(grid, (AT(3, 0), AT(3, 2)), grid[3:1][0:2:2]);
  MOVES(grid, (AT(1, 4), AT(2, 4)), grid[1:2:1][4]);
  MOVES(grid, (AT(1, 1), AT(1, 6), AT(1, 11)), grid[1:1][one: :5]);
  MOVES(grid, (AT(1, 1), AT(1, 6), AT(1, 11)), flexible[1:1][1: :5]);
}

static void harmless_subscripts(void) {
  MOVES(grid, (1, 3), grid[0][1:2:2]);
  MOVES(grid, (1, 3), grid[zero][1:2:2]);
  MOVES(grid, (AT(3, 1), AT(3, 3)), rows[3][1:2:2]);
  MOVES(cube, (AT(1, 1), AT(1, 3)), cube[0][1:1][1:2:2]);
}

static void members(void) {
  MOVES(s.grid, (AT(1, 1), AT(1, 3), AT(3, 1), AT(3, 3)), s.grid[1:2:2][1:2:2]);
  MOVES(s.grid, (AT(2, 1), AT(2, 3)), ps->grid[two][1:2:2]);
  MOVES(s.grid, (AT(1, 5), AT(2, 5)), s.line[1:2], s.grid[1:2][5]);
  MOVES(s.grid, (AT(1, 5), AT(2, 5)), s.also_before, s.grid[1:2][5]);
}

static void spelled(void) {
  int *cells = grid[0];
  MOVES(grid, (AT(1, 0), AT(1, 1), AT(3, 0), AT(3, 1)), grid[1:2:2][0:two]);
  MOVES(grid, (AT(1, 5), AT(4, 5)), grid[one ? 1 : 0:2:3U][5]);
  MOVES(cube, (AT(6, 2), AT(8, 2)), cube[1:1:2][1:2:2][2]);
  MOVES(grid, (AT(1, 0), AT(1, 5), AT(1, 10)), grid[1:1][: :5]);
  MOVES(grid, (3, 5), (cells + 2)[1:2:2]);
  MOVES(s.grid, (AT(1, 5), AT(2, 5)), s.before, s.grid[1:2][5]);
}

#define UPDATE(name, ...) \
  static void name(void) { PRAGMA(omp target update to(__VA_ARGS__)) }
UPDATE(two_strided_members, s.grid[0:2][0:2:2], s.line[0:2:2])
UPDATE(member_in_the_middle, s.line[0:2:2], s.between, s.after)
UPDATE(member_over_another, s.before, s.line[0:2:2], s.after)
UPDATE(lost_row, grid[3][0:4:2])
UPDATE(lost_plane, cube[1][1:3][1:4:2])
UPDATE(nothing_of_a_lost_plane, cube[1][1:zero][1:4:2])

static void variable_length_rows(void) {
  int(*flexible)[columns] = grid;
#pragma omp target update to(flexible[0:2:2])
}

int main(int count, char **arguments) {
  memset(grid, -1, sizeof grid), memset(cube, -1, sizeof cube), memset(&s, -1, sizeof s);
  for (int row = 0; row < ROWS; row++) rows[row] = grid[row];
#pragma omp target enter data map(to : grid, cube, s, rows)

  plain_arrays(), harmless_subscripts(), members();
  check_child(two_strided_members, 1, "in a directive of its own");
  check_child(member_in_the_middle, 1, "in a directive of its own");
  check_child(member_over_another, 1, "in a directive of its own");
  check_child(variable_length_rows, 1, "Give each dimension a section");
  check_child(nothing_of_a_lost_plane, 0, "");
  if (count == 1) return 0;

  spelled();
  check_child(member_in_the_middle, 1, "`s.line[0:2:2]` cannot be updated");
  check_child(lost_row, 1, "write `grid[3:1][0:4:2]`");
  check_child(lost_plane, 1, "write `cube[1:1][1:3][1:4:2]`");
}

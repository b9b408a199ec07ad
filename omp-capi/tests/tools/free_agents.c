// Runs pool tasks under the checker, which each free agent asks to compare notes.
#define HAS_MAIN
#include "../programs/task/pool_tasks_go_to_free_agents.c"
#include "checked.h"

int main(void) {
  introduce_program();
  on_each_task = check_me;
  in_teams_of_several_sizes();
}

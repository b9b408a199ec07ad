/* Runs a region in the DLL that it is given, closes that, and exits while the workers are alive. */
#include <assert.h>
#include <windows.h>

int main(int argc, char **argv) {
  assert(argc == 2);
  for (int round = 0; round < 20; round++) {
    HMODULE library = LoadLibraryA(argv[1]);
    assert(library);
    size_t (*count_members)(void) = (void *)GetProcAddress(library, "count_members");
    assert(count_members() == 3);
    assert(FreeLibrary(library));
    assert(GetModuleHandleA(argv[1]) == library);
  }
}

/* any_petsc global|local LIBPETSC PLUGIN: starts whichever PETSc it is given, and loads the plugin into it. A linked
   program has PETSc's symbols global, and Python has them local. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  void* petsc = dlopen(argv[2], RTLD_NOW | (strcmp(argv[1], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL));
  if (!petsc) {
    puts(dlerror());
    return 77;
  }
  int (*initialize)(int*, char***, const char*, const char*) = dlsym(petsc, "PetscInitialize");
  int (*finalize)(void) = dlsym(petsc, "PetscFinalize");
  char* options[] = {argv[0], "-dll_append", argv[3], NULL};
  char** list = options;
  int count = 3;
  return initialize(&count, &list, NULL, NULL) || finalize();
}

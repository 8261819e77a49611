#include <gtest/gtest.h>

#include "petscmxp.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  PetscCall(PetscInitialize(&argc, &argv, nullptr, nullptr));
  PetscCall(PetscMxpInitializePackage());
  const int failed = RUN_ALL_TESTS();
  PetscCall(PetscFinalize());
  return failed;
}

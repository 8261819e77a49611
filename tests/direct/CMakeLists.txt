mxp_add_petsc_test(direct RANKS 2 3)

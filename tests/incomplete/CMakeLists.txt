mxp_add_petsc_test(incomplete RANKS 3)

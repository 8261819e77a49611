#pragma once

/// Compiles a function of plain loops for AVX-512, AVX2 and the baseline. The loader picks one.
#ifdef __x86_64__
#define MXP_FOR_EACH_VECTOR_UNIT __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define MXP_FOR_EACH_VECTOR_UNIT
#endif

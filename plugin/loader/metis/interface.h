/* What the module metis.so offers. A graph has no loops, and lists each edge from both ends. */
#ifndef PETSCMXP_METIS_INTERFACE_H
#define PETSCMXP_METIS_INTERFACE_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  int32_t vertices;
  const int32_t* offsets;
  const int32_t* neighbours;
  const int32_t* weights;
} MxpMetisGraph;

typedef struct {
  void* (*allocate)(size_t);
  void* (*reallocate)(void*, size_t);
  void (*release)(void*);
} MxpMetisHeap;

/* Any thread may call these. They return 0 if METIS failed, as it does for lack of memory. */
typedef struct {
  /* parts[v] is 0 or 1 on the two sides of a separator, and 2 within it. */
  int (*separate)(const MxpMetisGraph* graph, int32_t* parts);
  /* order[k] is the vertex that nested dissection eliminates in step k. */
  int (*order)(const MxpMetisGraph* graph, int32_t* order);
} MxpMetis;

/* The module's symbol petscmxp_metis. Null if the library that it found has other integers than its header. */
typedef const MxpMetis* MxpMetisEntry(MxpMetisHeap heap);

#endif

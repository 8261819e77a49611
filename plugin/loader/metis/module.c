/* METIS, made safe to call from several threads and beside an application that has a METIS of its own.

   The loader opens this module in a new link-map namespace, where its definitions come before the C library's. METIS
   draws from rand(), whose lock would serialize the threads and whose state belongs to the application, and it reports
   errors by signals. Here each thread has its own generator and its own handler. Memory comes from the application's
   heap. */
#include <metis.h>
#include <setjmp.h>
#include <string.h>

#include "interface.h"

#define VISIBLE __attribute__((visibility("default")))

typedef void Handler(int);

static MxpMetisHeap heap;
static _Thread_local uint64_t random_state;
static _Thread_local Handler* handler;
static _Thread_local jmp_buf on_error;

VISIBLE void* malloc(size_t bytes) { return heap.allocate(bytes); }
VISIBLE void* realloc(void* data, size_t bytes) { return heap.reallocate(data, bytes); }
VISIBLE void free(void* data) { heap.release(data); }
VISIBLE void* calloc(size_t count, size_t bytes) {
  void* data = heap.allocate(count * bytes);
  return data ? memset(data, 0, count * bytes) : NULL;
}

VISIBLE void srand(unsigned seed) { random_state = seed; }
/* Knuth's linear congruential generator. */
VISIBLE int rand(void) {
  return (int)((random_state = random_state * 6364136223846793005U + 1442695040888963407U) >> 33);
}

VISIBLE Handler* signal(int number, Handler* next) {
  (void)number;
  Handler* before = handler;
  handler = next;
  return before;
}
VISIBLE Handler* __sysv_signal(int number, Handler* next) { return signal(number, next); }
VISIBLE int raise(int number) {
  if (handler) handler(number);
  longjmp(on_error, 1);
}

static idx_t* widen(const int32_t* from, size_t count, idx_t** room) {
  idx_t* const to = *room;
  for (size_t k = 0; k < count; ++k) to[k] = from[k];
  *room += count;
  return to;
}

static int call_metis(const MxpMetisGraph* graph, int separates, idx_t* room, int32_t* result) {
  idx_t n = graph->vertices, separator_size = 0;
  idx_t* const offsets = widen(graph->offsets, (size_t)n + 1, &room);
  idx_t* const neighbours = widen(graph->neighbours, graph->offsets[n], &room);
  idx_t* const weights = widen(graph->weights, n, &room);
  const int status = separates
                         ? METIS_ComputeVertexSeparator(&n, offsets, neighbours, weights, NULL, &separator_size, room)
                         : METIS_NodeND(&n, offsets, neighbours, weights, NULL, room, room + n);
  for (int32_t v = 0; v < graph->vertices && status == METIS_OK; ++v) result[v] = (int32_t)room[v];
  return status == METIS_OK;
}

static int run(const MxpMetisGraph* graph, int separates, int32_t* result) {
  idx_t* const room = malloc((4 * (size_t)graph->vertices + 1 + graph->offsets[graph->vertices]) * sizeof(idx_t));
  volatile int has_succeeded = 0;
  handler = NULL;
  if (room) {
    if (setjmp(on_error) == 0) has_succeeded = call_metis(graph, separates, room, result);
  }
  free(room);
  return has_succeeded;
}

static int separate(const MxpMetisGraph* graph, int32_t* parts) { return run(graph, 1, parts); }
static int order(const MxpMetisGraph* graph, int32_t* vertices) { return run(graph, 0, vertices); }

VISIBLE const MxpMetis* petscmxp_metis(MxpMetisHeap of_application) {
  static const MxpMetis metis = {separate, order};
  heap = of_application;
  idx_t options[4 * METIS_NOPTIONS] = {0}; /* the library sets as many of its own integers to -1 */
  METIS_SetDefaultOptions(options);
  return options[METIS_NOPTIONS - 1] == -1 && options[METIS_NOPTIONS] == 0 ? &metis : NULL;
}

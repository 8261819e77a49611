/* A module that was built from other headers. */
__attribute__((visibility("default"))) const int* petscmxp_module(void) {
  static const int version = -1;
  return &version;
}

# Runs before anything is installed. The builds for real and for complex scalars have the same file names, so one would
# replace the other under the programs that use it. Needs `scalars`, which is real or complex.
set(record "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/pkgconfig/petscmxp.pc")
if(EXISTS "${record}")
  file(STRINGS "${record}" is_complex REGEX "^scalars=complex$")
  set(installed_scalars real)
  if(is_complex)
    set(installed_scalars complex)
  endif()
  if(NOT installed_scalars STREQUAL scalars)
    message(FATAL_ERROR " $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX} holds a petsc-mxp for ${installed_scalars} scalars, "
      "and this build is for ${scalars} ones.\n Give each its own prefix, or remove that installation first.")
  endif()
endif()

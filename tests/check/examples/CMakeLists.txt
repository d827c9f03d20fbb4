# Each example is clean under `tegel check`, and is found wrong without any one of its barriers. The argument is a
# size, for those that take one.
if(NOT TARGET tegel_cli)
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/examples/*.cpp")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(size 70)
  if(name STREQUAL hopper_matmul)
    set(size 3)
  endif()
  add_test(NAME checked.${name} COMMAND tegel_cli check --barriers "${source}" -- ${size})
  set_tests_properties(checked.${name} PROPERTIES TIMEOUT 300 COST 10
                       ENVIRONMENT "TEGEL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}"
                       FAIL_REGULAR_EXPRESSION "examples/[^\n]*note: (not needed|needed, though)")
endforeach()

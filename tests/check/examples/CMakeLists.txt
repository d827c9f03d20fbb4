# Each example is clean under `tegel check`, and is found wrong without any one of its barriers. The argument is a
# size, for those that take one.
if(NOT TARGET tegel_cli)
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/examples/*.cpp" "${PROJECT_SOURCE_DIR}/examples/tiles/*.cpp")
foreach(source IN LISTS sources)
  tegel_example_name(name "${source}")
  set(size 70)
  if(name STREQUAL hopper_matmul)
    set(size 3)
  elseif(name MATCHES "^tiles_")
    set(size "") # they would time it
  endif()
  set(when ${slow})
  if(name MATCHES "^(matmul|pool|vectors|tiles_attention)$")
    set(when "")
  endif()
  add_test(NAME checked.${name} ${when} COMMAND tegel_cli check --barriers "${source}" -- ${size})
  set_tests_properties(checked.${name} PROPERTIES TIMEOUT 300 COST 10 ENVIRONMENT "${shared_cache}"
                       FAIL_REGULAR_EXPRESSION "examples/[^\n]*note: (not needed|needed, though)")
endforeach()

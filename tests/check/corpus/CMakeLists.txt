set(bugs bounds.cpp memory.cpp races.cpp threads.cpp waits.cpp)
tegel_unite(bugs corpus_tests)
if(TARGET check_tests)
  target_sources(check_tests PRIVATE ${bugs})
endif()

# For scripts/compare_checker.py, which runs these on a GPU.
foreach(program IN ITEMS corpus corpus_bounds_checked)
  tegel_add_executable(${program} main.cpp ${bugs})
  target_include_directories(${program} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  set_target_properties(${program} PROPERTIES EXCLUDE_FROM_ALL ON)
endforeach()
target_compile_definitions(corpus_bounds_checked PRIVATE TEGEL_BOUNDS_CHECKS)
set_target_properties(corpus_bounds_checked PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

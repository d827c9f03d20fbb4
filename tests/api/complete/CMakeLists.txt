# api.complete fails if a public name is missing from ../pin or from docs/reference.md.
if(NOT TARGET tegel_cli)
  return()
endif()

# A distribution's bindings serve only its own Python, which need not be the first on the PATH. Those from pip come
# without the compiler's own headers, and so can parse nothing.
set(probe [[
from clang.cindex import Index
unit = Index.create().parse("a.cpp", ["-std=c++20"], [("a.cpp", "#include <concepts>\n#include <cstddef>")])
raise SystemExit(len(unit.diagnostics))
]])
foreach(python python3 /usr/bin/python3)
  execute_process(COMMAND ${python} -c "${probe}" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(status EQUAL 0)
    add_test(NAME api.complete COMMAND ${python} -B "${CMAKE_CURRENT_SOURCE_DIR}/check.py" $<TARGET_FILE:tegel_cli>)
    add_test(NAME api.complete.notices_gaps
             COMMAND ${python} -B "${CMAKE_CURRENT_SOURCE_DIR}/notices_gaps.py" $<TARGET_FILE:tegel_cli>)
    set_tests_properties(api.complete api.complete.notices_gaps PROPERTIES LABELS api TIMEOUT 300)
    return()
  endif()
endforeach()
message(STATUS "Tegel: no Python bindings of libclang (python3-clang), so the test api.complete is left out")

# The test docs.PAGE compiles every cpp block of README.md or docs/PAGE.md. Errors name the page and its line.
#
# To try a page: ctest --test-dir build -R docs.PAGE --output-on-failure
#
# A block with `int main` is a program, and needs nothing here. It runs under the checker, and must be clean and end
# with status 0. If the next block starts with `$ tegel run`, the rest of that is the output it must give.
#
# Any other block is a fragment. contexts/PAGE.cpp declares the names that it uses, and includes it where it belongs:
#
#   void buffers(Queue& q, Index rows) {
#   #include "buffers.inc"
#   }
#
# - The file is named after the heading above the block. Further blocks under that heading are buffers_2.inc and so on.
# - Where a block defines a kernel and goes on with statements, those are a file of their own: buffers_statements.inc.
# - `{ ... }` is taken as `{}`. Each other `...` that stands alone is a macro for the context to define: ELIDED_1, ...
# - A context with `int main` runs as a program does. contexts/PAGE.cu is for blocks that only nvcc takes.
if(NOT TARGET tegel_cli)
  return()
endif()

function(add_page_test name page contexts)
  add_test(NAME ${name}
           COMMAND "${CMAKE_COMMAND}" "-DPAGE=${page}" "-DCONTEXTS=${contexts}" "-DTEGEL=$<TARGET_FILE:tegel_cli>"
                   "-DCXX=${CMAKE_CXX_COMPILER}" "-DNVCC=${TEGEL_NVCC}" "-DINCLUDE=${PROJECT_SOURCE_DIR}/include"
                   "-DPRECOMPILED=${precompiled_header}" "-DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/${name}"
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/page.cmake")
  set_tests_properties(${name} PROPERTIES LABELS docs TIMEOUT 300 ENVIRONMENT "${shared_cache}"
                                          FIXTURES_REQUIRED precompiled)
endfunction()

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
foreach(page IN LISTS pages)
  cmake_path(GET page STEM stem)
  add_page_test(docs.${stem} "${page}" "${CMAKE_CURRENT_SOURCE_DIR}/contexts")
endforeach()

# A page with one fault must fail in the right words. CMake wraps its messages, so a space matches any white space.
function(expect_bad_page name blocks context message)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/faulty/${name}")
  file(WRITE "${folder}/page.md" "# Title\n\n## A part\n\n${blocks}\n")
  file(WRITE "${folder}/page.cpp" "${context}\n")
  add_page_test(docs.faulty.${name} "${folder}/page.md" "${folder}")
  string(REPLACE " " "[ \n]+" message "${message}")
  set_tests_properties(docs.faulty.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${message}")
endfunction()

expect_bad_page(wrong_fragment "```cpp\nint a[2];\nint b = c;\n```" "#include \"a_part.inc\""
                "page.md:7:[0-9]+: error.*CMake Error.*does not compile")
expect_bad_page(no_context "```cpp\nint a;\n```\n\n```cpp\nint b;\n```" "#include \"a_part.inc\""
                "CMake Error.*page.md:10: this block has no context.*a_part_2.inc")
expect_bad_page(failing_program "```cpp\nint main() { return 1; }\n```" "" "CMake Error.*page.md:6 ends with status 3")
expect_bad_page(wrong_output "```cpp\nint main() {}\n```\n\n```\n$ tegel run a.cpp\n42\n```" ""
                "CMake Error.*page.md:6 prints something else")

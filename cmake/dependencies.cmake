# The two libraries of headers that the checker and the program are built with. Neither is needed once they are built.

# _tegel_find_headers(VARIABLE HEADER NAME REPOSITORY TAG) sets VARIABLE to the folder that holds HEADER, if any does.
function(_tegel_find_headers variable header name repository tag)
  find_path(${variable} ${header})
  if(${variable} OR NOT TEGEL_FETCH_DEPENDENCIES)
    return()
  endif()
  message(STATUS "Tegel: ${header} is not installed, so ${repository} is fetched; to build with no network, install "
                 "libcli11-dev and nlohmann-json3-dev")
  include(FetchContent)
  # With no CMakeLists.txt in SOURCE_SUBDIR, nothing of the project is configured or installed.
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(${name})
  set(${variable} "${${name}_SOURCE_DIR}/include" PARENT_SCOPE)
endfunction()

_tegel_find_headers(TEGEL_JSON_INCLUDE nlohmann/json.hpp tegel_json https://github.com/nlohmann/json.git v3.11.2)
if(TEGEL_BUILD_CLI)
  _tegel_find_headers(TEGEL_CLI11_INCLUDE CLI/App.hpp tegel_cli11 https://github.com/CLIUtils/CLI11.git v2.1.2)
endif()

# tegel_link_file(TARGET FILE) links a library of the system. A static one is installed with Tegel, so that the
# installation needs it no more.
function(tegel_link_file target file)
  cmake_path(GET file FILENAME name)
  if(NOT name MATCHES "\\.a$")
    target_link_libraries(${target} PRIVATE "${file}")
    return()
  endif()
  target_link_libraries(${target} PRIVATE "$<BUILD_INTERFACE:${file}>"
                        "$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${TEGEL_INSTALL_LIBDIR}/${name}>")
  if(TEGEL_INSTALL)
    file(REAL_PATH "${file}" real)
    install(FILES "${real}" DESTINATION "${TEGEL_INSTALL_LIBDIR}" RENAME "${name}")
  endif()
endfunction()

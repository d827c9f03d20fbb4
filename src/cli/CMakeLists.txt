if(NOT TEGEL_CLI11_INCLUDE)
  message(FATAL_ERROR "The tegel program needs CLI11 (libcli11-dev). Install that, or turn TEGEL_BUILD_CLI off.")
endif()

# What installation.cpp needs to find the library that users' code is built against.
foreach(kind INCLUDEDIR LIBDIR DATADIR)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_${kind} BASE_DIRECTORY "${CMAKE_INSTALL_FULL_BINDIR}"
             OUTPUT_VARIABLE to_${kind})
endforeach()
list(JOIN TEGEL_LINK_FILES ")path\", R\"path(" link_files)
list(JOIN TEGEL_CHECKED_LINK_FILES ")path\", R\"path(" checked_link_files)
list(JOIN TEGEL_CHECKED_GCC_FLAGS " " gcc_flags)
list(JOIN TEGEL_CHECKED_CLANG_FLAGS " " clang_flags)
string(REPLACE "SHELL:" "" clang_flags "${clang_flags}")
file(GENERATE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/generated/configured.hpp" CONTENT "#pragma once
namespace tegel::cli::installation {
inline constexpr const char* version = \"${PROJECT_VERSION}\";
inline constexpr const char* compiler = R\"path(${CMAKE_CXX_COMPILER})path\";
inline constexpr const char* source_dir = R\"path(${PROJECT_SOURCE_DIR})path\";
inline constexpr const char* installed_include_dir = R\"path(${to_INCLUDEDIR})path\";
inline constexpr const char* installed_library_dir = R\"path(${to_LIBDIR}/tegel)path\";
inline constexpr const char* installed_data_dir = R\"path(${to_DATADIR}/tegel)path\";
inline constexpr const char* built_link_files[] = {R\"path(${link_files})path\"};
inline constexpr const char* built_checked_link_files[] = {R\"path(${checked_link_files})path\"};
inline constexpr const char* checked_link_flags = \"${TEGEL_CHECKED_LINK_FLAGS}\";
inline constexpr const char* checked_gcc_flags = \"${gcc_flags}\";
inline constexpr const char* checked_clang_flags = \"${clang_flags}\";
}
")

# Tests link everything but main.
file(GLOB sources CONFIGURE_DEPENDS *.cpp build/*.cpp bundle/*.cpp commands/*.cpp puzzle/*.cpp rewrite/*.cpp)
file(GLOB layout_sources CONFIGURE_DEPENDS layout/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
tegel_unite(sources program OWN Options)
tegel_unite(layout_sources layout_language)
add_library(tegel_cli_support STATIC ${sources} ${layout_sources}
                                     "$<FILTER:$<TARGET_OBJECTS:tegel_check>,INCLUDE,${TEGEL_REPORT_FILES}>")
target_include_directories(tegel_cli_support SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/generated"
                                                           "${TEGEL_CLI11_INCLUDE}")
target_include_directories(tegel_cli_support PUBLIC "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(tegel_cli_support PUBLIC tegel PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(tegel_cli_support PRIVATE -O1) # in every build type: it reads megabytes of code at each edit
tegel_warnings(tegel_cli_support)

add_executable(tegel_cli main.cpp)
set_target_properties(tegel_cli PROPERTIES OUTPUT_NAME tegel)
target_link_libraries(tegel_cli PRIVATE tegel_cli_support)
add_dependencies(tegel_cli tegel_check)
tegel_warnings(tegel_cli)

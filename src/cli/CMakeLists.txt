find_package(CLI11 REQUIRED)

# Where the program finds the library that it builds users' code against.
list(JOIN TEGEL_LINK_FILES ")path\", R\"path(" link_files)
file(GENERATE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/generated/installation.hpp" CONTENT "#pragma once
namespace tegel::cli::installation {
inline constexpr const char* version = \"${PROJECT_VERSION}\";
inline constexpr const char* compiler = R\"path(${CMAKE_CXX_COMPILER})path\";
inline constexpr const char* include_dir = R\"path(${PROJECT_SOURCE_DIR}/include)path\";
inline constexpr const char* link_files[] = {R\"path(${link_files})path\"};
}
")

# Tests link everything but main.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(tegel_cli_support STATIC ${sources})
target_include_directories(tegel_cli_support SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_link_libraries(tegel_cli_support PRIVATE CLI11::CLI11 ${CMAKE_DL_LIBS})
tegel_warnings(tegel_cli_support)

add_executable(tegel_cli main.cpp)
set_target_properties(tegel_cli PROPERTIES OUTPUT_NAME tegel)
target_link_libraries(tegel_cli PRIVATE tegel_cli_support CLI11::CLI11)
add_dependencies(tegel_cli tegel)
tegel_warnings(tegel_cli)

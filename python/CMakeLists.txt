# The extension module. In a wheel the installation prefix is the package's folder.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

add_compile_options(-O2)
add_compile_definitions(NDEBUG)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN tegel core/module.cpp core/values.cpp)
target_include_directories(_core PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(_core PRIVATE "TEGEL_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(_core PRIVATE ${CMAKE_DL_LIBS})
tegel_warnings(_core)
install(TARGETS _core LIBRARY DESTINATION .)

# The extension module. In a wheel the installation prefix is the package's folder.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)
# DLPack's makers publish its header in this wheel. Debian's is too old to have the exchange API.
execute_process(COMMAND "${Python_EXECUTABLE}" -c
                        "import importlib.metadata as m; print(m.distribution('apache-tvm-ffi').locate_file(''))"
                OUTPUT_VARIABLE packages OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

add_compile_options(-O2)
add_compile_definitions(NDEBUG)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN tegel core/host.cpp core/module.cpp core/values.cpp)
target_include_directories(_core SYSTEM PRIVATE "${packages}/tvm_ffi/include")
target_compile_definitions(_core PRIVATE "TEGEL_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(_core PRIVATE tegel ${CMAKE_DL_LIBS})
target_link_options(_core PRIVATE LINKER:--exclude-libs,libtegel.a)
tegel_warnings(_core)
install(TARGETS _core LIBRARY DESTINATION .)

# The extension module. In a wheel the installation prefix is the package's folder.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)
# Two headers come in wheels of their makers. For DLPack's, Debian's is too old to have the exchange API.
execute_process(COMMAND "${Python_EXECUTABLE}" -c "import sys; print(*sys.path, sep=';', end='')" OUTPUT_VARIABLE packages)
find_path(TEGEL_DLPACK_INCLUDE dlpack/dlpack.h PATHS ${packages} PATH_SUFFIXES tvm_ffi/include NO_DEFAULT_PATH REQUIRED)
find_path(TEGEL_CUDA_INCLUDE cuda.h HINTS ${packages} PATHS /usr/local/cuda PATH_SUFFIXES nvidia/cuda_runtime/include include
          REQUIRED)

add_compile_options(-O2)
add_compile_definitions(NDEBUG)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN tegel core/host.cpp core/kernels.cpp core/model_ops.cpp
                    core/module.cpp core/ops.cpp core/values.cpp)
target_include_directories(_core SYSTEM PRIVATE "${TEGEL_DLPACK_INCLUDE}" "${TEGEL_CUDA_INCLUDE}")
target_compile_definitions(_core PRIVATE "TEGEL_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(_core PRIVATE tegel ${CMAKE_DL_LIBS})
target_link_options(_core PRIVATE LINKER:--exclude-libs,libtegel.a)
tegel_warnings(_core)
install(TARGETS _core LIBRARY DESTINATION .)

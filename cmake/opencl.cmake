# The OpenCL back end's host side, which needs nothing of OpenCL to build, and the tools for programs that use it.
file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/opencl/*.cpp")
tegel_unite(sources opencl)
target_sources(tegel PRIVATE ${sources})
target_link_libraries(tegel PRIVATE ${CMAKE_DL_LIBS})

if(NOT TEGEL_INSTALL)
  return()
endif()
install(DIRECTORY src/opencl/compiler DESTINATION "${TEGEL_INSTALL_DATADIR}/src/opencl" USE_SOURCE_PERMISSIONS)
install(PROGRAMS scripts/setup-opencl DESTINATION "${TEGEL_INSTALL_DATADIR}/scripts")

# An installed executable.cmake finds them through this file.
foreach(kind DATADIR INCLUDEDIR)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_${kind} BASE_DIRECTORY "${CMAKE_INSTALL_FULL_LIBDIR}/cmake/tegel"
             OUTPUT_VARIABLE _tegel_to_${kind})
endforeach()
file(CONFIGURE OUTPUT installed-paths.cmake @ONLY CONTENT [[
set(data "${CMAKE_CURRENT_LIST_DIR}/@_tegel_to_DATADIR@/tegel")
set(include "${CMAKE_CURRENT_LIST_DIR}/@_tegel_to_INCLUDEDIR@")
]])
install(FILES "${PROJECT_BINARY_DIR}/installed-paths.cmake" DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/tegel")

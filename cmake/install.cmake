# Nothing that is installed names the checkout, the build tree or the prefix, except as a last resort.
include(CMakePackageConfigHelpers)
set(package "${CMAKE_INSTALL_LIBDIR}/cmake/tegel")

set(libraries tegel)
if(TARGET tegel_checked)
  list(APPEND libraries tegel_check tegel_checked)
endif()
install(TARGETS ${libraries} EXPORT tegel ARCHIVE DESTINATION "${TEGEL_INSTALL_LIBDIR}")
install(EXPORT tegel NAMESPACE tegel:: FILE tegel-targets.cmake DESTINATION "${package}")
install(DIRECTORY include/ TYPE INCLUDE)

write_basic_package_version_file(tegel-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/tegel-config.cmake cmake/cuda.cmake cmake/executable.cmake
              "${PROJECT_BINARY_DIR}/tegel-config-version.cmake"
        DESTINATION "${package}")

if(TARGET tegel_cli)
  install(TARGETS tegel_cli)
  install(DIRECTORY src/cuda/include DESTINATION "${TEGEL_INSTALL_DATADIR}/src/cuda")
  if(EXISTS "${PROJECT_SOURCE_DIR}/puzzles")
    install(DIRECTORY puzzles DESTINATION "${TEGEL_INSTALL_DATADIR}")
  endif()
endif()

# What find_package(ncfast) needs.
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cpp)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ncfast)

install(TARGETS ncfast EXPORT ncfast-targets)
install(DIRECTORY cpp/include/ncfast TYPE INCLUDE)
# An Eigen that was downloaded is on no search path, so it goes with the library.
if(eigen_SOURCE_DIR)
  install(DIRECTORY ${eigen_SOURCE_DIR}/Eigen DESTINATION ${package_folder}/eigen3)
endif()
install(EXPORT ncfast-targets NAMESPACE ncfast:: DESTINATION ${package_folder})

configure_file(cmake/ncfast-config.cmake.in ncfast-config.cmake @ONLY)
write_basic_package_version_file(ncfast-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ncfast-config.cmake
              ${PROJECT_BINARY_DIR}/ncfast-config-version.cmake DESTINATION ${package_folder})
install(FILES LICENSE NOTICE TYPE DOC)

cmake_minimum_required(VERSION 3.21)
project(ncfast VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Classical neural computation, fast")

option(NCFAST_OPENMP "Use OpenMP threads, if the compiler has them" ON)
option(NCFAST_PYTHON "Build the Python extension" OFF)
option(NCFAST_TESTS "Build the C++ tests" OFF)
option(NCFAST_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

# Settings for all code that is compiled as part of the library.
function(ncfast_internal target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} PRIVATE ${ncfast_SOURCE_DIR}/cpp/include
                                               ${ncfast_SOURCE_DIR}/cpp/src)
  target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  # Eigen's allocator depends on compiler flags. Under its own name, the linker would mix the
  # library's copies of its functions with those of a caller built with -march=native.
  target_compile_definitions(${target} PRIVATE Eigen=ncfast_eigen EIGEN_DONT_PARALLELIZE
                                               EIGEN_MPL2_ONLY)
  # Public headers then only declare Eigen, which takes longer to parse than most sources.
  target_compile_definitions(${target} PRIVATE NCFAST_BUILDING)
  # A parent project's -ffast-math would compile away the checks for NaN.
  if(NOT PROJECT_IS_TOP_LEVEL OR "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" MATCHES "fast|math")
    target_compile_options(${target} PRIVATE -fno-fast-math -fno-finite-math-only)
  endif()
  # Outside the kernels, -O3 buys nothing but build time.
  target_compile_options(${target} PRIVATE -Wall -Wextra -fno-math-errno
                         $<$<CONFIG:Release>:-O2> $<$<BOOL:${NCFAST_WERROR}>:-Werror>)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF
                                             CXX_VISIBILITY_PRESET hidden)
endfunction()

# With CMAKE_UNITY_BUILD, which pip sets, the sources of a folder are compiled as one, and share
# their parsing and their templates. Private names must therefore differ within a folder.
function(ncfast_unite_folders target)
  # Relative paths let ccache serve several checkouts.
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  # GCC takes an included source for a header, whose types should not be private.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${ncfast_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/src/kernels/isa/*.cpp)
list(REMOVE_ITEM sources ${kernel_sources})

add_library(ncfast STATIC ${sources})
add_library(ncfast::ncfast ALIAS ncfast)
ncfast_internal(ncfast)
ncfast_unite_folders(ncfast ${sources})
# With --gc-sections, a program then keeps only the functions that it can reach.
target_compile_options(ncfast PRIVATE -ffunction-sections -fdata-sections)
target_include_directories(ncfast PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(ncfast SYSTEM PRIVATE ${NCFAST_JSON_INCLUDE_DIR})
target_link_libraries(ncfast PUBLIC Eigen3::Eigen PRIVATE Threads::Threads)
if(NCFAST_HAS_OPENMP)
  target_link_libraries(ncfast PRIVATE OpenMP::OpenMP_CXX)
endif()

# The kernels are compiled once for each instruction set, and optimised in every build type.
function(ncfast_add_kernels isa vector_bytes)
  add_library(ncfast_${isa} OBJECT ${kernel_sources})
  ncfast_internal(ncfast_${isa})
  target_compile_definitions(ncfast_${isa} PRIVATE NCFAST_KERNEL_ISA=${isa}
                                                   NCFAST_VECTOR_BYTES=${vector_bytes})
  target_compile_options(ncfast_${isa} PRIVATE -O3 -ffp-contract=fast -Wno-psabi ${ARGN})
  # Uniting the kernels would change what is inlined, so under pip they share only their parsing.
  set_target_properties(ncfast_${isa} PROPERTIES UNITY_BUILD OFF)
  if(SKBUILD)
    target_precompile_headers(ncfast_${isa} PRIVATE cpp/src/kernels/isa/simd.hpp)
  endif()
  target_sources(ncfast PRIVATE $<TARGET_OBJECTS:ncfast_${isa}>)
endfunction()

ncfast_add_kernels(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  ncfast_add_kernels(avx2 32 -mavx2 -mfma)
  ncfast_add_kernels(avx512 64 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma
                     -mprefer-vector-width=512)
endif()

if(NCFAST_PYTHON)
  add_subdirectory(cpp/bindings)
endif()
if(NCFAST_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  set_target_properties(ncfast_tests PROPERTIES UNITY_BUILD OFF)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()

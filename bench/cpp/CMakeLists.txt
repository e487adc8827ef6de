# Needs an installed ncfast, and FANN (Debian's libfann-dev).
cmake_minimum_required(VERSION 3.21)
project(ncfast_bench CXX)
find_package(ncfast REQUIRED)
add_executable(single_row single_row.cpp)
target_compile_options(single_row PRIVATE -O3 -march=native -DNDEBUG)
target_link_libraries(single_row PRIVATE ncfast::ncfast floatfann)
add_executable(composed composed.cpp)
target_link_libraries(composed PRIVATE ncfast::ncfast)

# A project of its own, which tests its kernel with an installed wavecast.
cmake_minimum_required(VERSION 3.21)
project(row_sums LANGUAGES CXX)

find_package(Catch2 REQUIRED)
find_package(wavecast 0.1 REQUIRED)

add_executable(row_sums_test row_sums_test.cpp)
target_link_libraries(row_sums_test PRIVATE wavecast::simulator Catch2::Catch2WithMain)
target_compile_definitions(row_sums_test PRIVATE KERNEL="${PROJECT_SOURCE_DIR}/row_sums.hip")

# The code object that the project would ship, compiled with wavecast's kernel headers.
find_program(CLANG NAMES clang-22 clang REQUIRED)
add_custom_command(
  OUTPUT row_sums.hsaco DEPENDS row_sums.hip COMMAND_EXPAND_LISTS VERBATIM
  COMMAND ${CLANG} -x hip --cuda-device-only --offload-arch=gfx950 --no-gpu-bundle-output -nogpuinc -nogpulib
          -std=c++20 -O3 -fdeclspec -fgpu-inline-threshold=1000000 -DCOLUMNS=256
          "-I$<JOIN:$<TARGET_PROPERTY:wavecast::kernels,INTERFACE_INCLUDE_DIRECTORIES>,;-I>"
          ${PROJECT_SOURCE_DIR}/row_sums.hip -o row_sums.hsaco)
add_custom_target(code_object ALL DEPENDS row_sums.hsaco)

enable_testing()
add_test(NAME kernel COMMAND row_sums_test)
add_test(NAME code_object COMMAND wavecast::wavecast inspect row_sums.hsaco)

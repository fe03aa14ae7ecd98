find_package(Catch2 REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Unit tests of the libraries.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(wavecast_tests ${sources})
target_link_libraries(wavecast_tests PRIVATE wavecast_tools Catch2::Catch2)
target_compile_definitions(wavecast_tests PRIVATE WAVECAST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Catch2's macros take far longer to optimise than to run.
target_compile_options(wavecast_tests PRIVATE -O0)
add_test(NAME unit COMMAND wavecast_tests)

# Tests of the command line, whose references are NumPy and LLVM. Each file is one test, so that they run in parallel.
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(script IN LISTS scripts)
  add_test(NAME ${script} COMMAND Python3::Interpreter -m pytest -q -p no:cacheprovider ${script}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${script} PROPERTIES ENVIRONMENT WAVECAST=$<TARGET_FILE:wavecast>)
endforeach()

# Instrumented builds. tools/sanitize.sh and tools/fuzz.sh use them.
set(WAVECAST_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")
option(WAVECAST_FUZZ "Build the libFuzzer programs of tests/fuzz (needs clang and WAVECAST_TESTS)" OFF)

if(WAVECAST_SANITIZE OR WAVECAST_FUZZ)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS")
  # Clang objects to the insides of libstdc++ 12's stable_sort.
  add_compile_options(-Wno-deprecated-declarations)
endif()

if(WAVECAST_SANITIZE)
  add_compile_options(-fsanitize=${WAVECAST_SANITIZE})
  add_link_options(-fsanitize=${WAVECAST_SANITIZE})
endif()

if(WAVECAST_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang OR NOT WAVECAST_TESTS OR NOT WAVECAST_SANITIZE)
    message(FATAL_ERROR "WAVECAST_FUZZ needs clang, WAVECAST_TESTS and WAVECAST_SANITIZE; tools/fuzz.sh sets them")
  endif()
  add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
  # Traced comparisons lead the fuzzer to magic numbers. In loops over lanes they would only cost time.
  file(GLOB parsers isa/statement.cpp support/expression.cpp loader/*.cpp loader/assembly/*.cpp loader/object/*.cpp
       driver/launch/npy.cpp driver/launch/pickle.cpp driver/launch/safetensors.cpp driver/launch/torch_file.cpp
       tools/explore/layout/*.cpp tools/measure/files/*.cpp)
  function(wavecast_trace_comparisons)
    set_property(SOURCE ${parsers} DIRECTORY support isa loader driver tools
                 APPEND PROPERTY COMPILE_OPTIONS -fsanitize-coverage=trace-cmp)
  endfunction()
  cmake_language(DEFER CALL wavecast_trace_comparisons)
endif()

# Makes the target `sanitized_python`, a twin of the tests' Python that can import the instrumented module.
function(wavecast_sanitized_python source)
  if(NOT WAVECAST_SANITIZE)
    # It is never built, but clang-tidy finds the file's flags.
    add_library(sanitized_python OBJECT EXCLUDE_FROM_ALL ${source})
    return()
  endif()
  find_package(Python3 REQUIRED COMPONENTS Interpreter Development.Embed)
  set(twin ${PROJECT_BINARY_DIR}/venv)
  add_executable(sanitized_python ${source})
  target_link_libraries(sanitized_python PRIVATE Python3::Python)
  # conda's libraries find each other through the RPATH of the program.
  target_link_options(sanitized_python PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(sanitized_python PROPERTIES OUTPUT_NAME python RUNTIME_OUTPUT_DIRECTORY ${twin}/bin
                                                    ENABLE_EXPORTS ON)
  file(MAKE_DIRECTORY ${twin})
  get_filename_component(environment ${Python3_EXECUTABLE}/../.. ABSOLUTE)
  foreach(entry lib pyvenv.cfg)
    file(CREATE_LINK ${environment}/${entry} ${twin}/${entry} SYMBOLIC)
  endforeach()
endfunction()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER library_sources EXCLUDE REGEX "/tools/cli/[^/]*$")
add_library(wavecast_tools STATIC ${library_sources})
target_link_libraries(wavecast_tools PUBLIC wavecast_models Boost::json PRIVATE Eigen3::Eigen)
wavecast_embed(wavecast_tools kernel_sources BY_PATH ${PROJECT_SOURCE_DIR}/isa/layout/*.h ${PROJECT_SOURCE_DIR}/kernels/*.h
               ${PROJECT_SOURCE_DIR}/kernels/*.hip ${PROJECT_SOURCE_DIR}/kernels/*.yaml)
# A sweep reuses only results that the same code gave.
set(code "")
foreach(room arch isa sim models tools)
  list(APPEND code ${PROJECT_SOURCE_DIR}/${room}/*.cpp ${PROJECT_SOURCE_DIR}/${room}/*.h)
endforeach()
wavecast_fingerprint(wavecast_tools ${code})

# Commands register themselves, so their files must be linked directly and not through a library.
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(wavecast ${command_sources})
target_link_libraries(wavecast PRIVATE wavecast_tools Boost::program_options)
set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_DEFINITIONS WAVECAST_VERSION="${PROJECT_VERSION}")
install(TARGETS wavecast)

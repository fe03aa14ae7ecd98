file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER library_sources EXCLUDE REGEX "/tools/(cli|python/bindings|simulator)/[^/]*$")
add_library(wavecast_tools STATIC ${library_sources})
target_link_libraries(wavecast_tools PUBLIC wavecast_models Boost::json PRIVATE Eigen3::Eigen ${CMAKE_DL_LIBS})
wavecast_embed(wavecast_tools kernel_sources BY_PATH ${PROJECT_SOURCE_DIR}/isa/layout/*.h ${PROJECT_SOURCE_DIR}/kernels/*.h
               ${PROJECT_SOURCE_DIR}/kernels/*.hip ${PROJECT_SOURCE_DIR}/kernels/*.yaml)
wavecast_embed(wavecast_tools schema_files ${PROJECT_SOURCE_DIR}/schemas/*.json)
# Reading these is half of the time that a file takes to compile.
set(common_headers <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory> <ranges> <set> <span>
                   <fmt/ranges.h> <boost/json/value.hpp>)
target_precompile_headers(wavecast_tools PRIVATE ${common_headers})
# A sweep reuses only results that the same code gave.
set(code "")
foreach(room arch isa sim models tools)
  list(APPEND code ${PROJECT_SOURCE_DIR}/${room}/*.cpp ${PROJECT_SOURCE_DIR}/${room}/*.h)
endforeach()
wavecast_fingerprint(wavecast_tools ${code})

# Without the chart library, pages show tables in place of charts.
set(WAVECAST_CHART_JS /usr/share/javascript/chart.js/chart.min.js CACHE FILEPATH "Chart.js 3, to embed in pages")
set(WAVECAST_CHART_LICENSE /usr/share/doc/libjs-chart.js/copyright CACHE FILEPATH "Its licence")
wavecast_embed(wavecast_tools chart_library ${WAVECAST_CHART_JS})
wavecast_embed(wavecast_tools chart_license ${WAVECAST_CHART_LICENSE})
wavecast_embed(wavecast_tools page_assets BY_PATH html/assets/*.js html/assets/*.css html/assets/*.html)

# Commands register themselves, so their files must be linked directly and not through a library.
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER command_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(wavecast_commands OBJECT ${command_sources})
target_link_libraries(wavecast_commands PUBLIC wavecast_tools Boost::program_options)
target_precompile_headers(wavecast_commands PRIVATE ${common_headers} <boost/program_options/options_description.hpp>)
set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_DEFINITIONS WAVECAST_VERSION="${PROJECT_VERSION}")
add_executable(wavecast cli/main.cpp)
target_link_libraries(wavecast PRIVATE wavecast_commands)
add_executable(wavecast::wavecast ALIAS wavecast)

add_subdirectory(simulator)
add_subdirectory(python)

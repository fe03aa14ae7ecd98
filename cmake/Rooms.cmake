# One library from every source file under the current folder.
function(wavecast_room name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(wavecast_${name} STATIC ${sources})
  target_link_libraries(wavecast_${name} PUBLIC ${ARGN})
endfunction()

# Compiles the text files that match `pattern` into `target`, so that the binary works from any directory.
# `wavecast::<function>()` returns a map from each file's stem to its text.
function(wavecast_embed target function pattern)
  file(GLOB paths CONFIGURE_DEPENDS ${pattern})
  set(entries "")
  foreach(path IN LISTS paths)
    get_filename_component(stem ${path} NAME_WE)
    file(READ ${path} text)
    string(APPEND entries "      {\"${stem}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <map>
#include <string_view>
namespace wavecast {
const std::map<std::string_view, std::string_view>& @function@() {
  static const std::map<std::string_view, std::string_view> files = {
@entries@  };
  return files;
}
}  // namespace wavecast
]])
  target_sources(${target} PRIVATE ${source})
endfunction()

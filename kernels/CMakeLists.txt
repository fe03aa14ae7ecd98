# The folders that clang needs to compile a kernel on the wave API without wavecast's help.
add_library(wavecast_kernels INTERFACE)
add_library(wavecast::kernels ALIAS wavecast_kernels)
target_include_directories(wavecast_kernels INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/wavecast/kernels>)
target_compile_features(wavecast_kernels INTERFACE cxx_std_20)
set_target_properties(wavecast_kernels PROPERTIES EXPORT_NAME kernels)

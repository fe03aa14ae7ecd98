wavecast_library(driver wavecast_checks wavecast_models)
target_link_libraries(wavecast_driver PRIVATE Eigen3::Eigen c::libzip)

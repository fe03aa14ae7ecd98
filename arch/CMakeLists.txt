wavecast_room(arch fmt::fmt yaml-cpp::yaml-cpp Boost::headers)
wavecast_embed(wavecast_arch shipped_machine_files machines/*.yaml)

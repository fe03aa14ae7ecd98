wavecast_room(sim wavecast_isa)

wavecast_room(models wavecast_sim)

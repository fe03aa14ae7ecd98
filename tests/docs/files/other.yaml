extends: gfx1250
tdm: {latency: 420, load_bytes_per_cycle: 200, store_bytes_per_cycle: 100}

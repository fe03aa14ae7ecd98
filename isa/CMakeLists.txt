wavecast_room(isa wavecast_arch Boost::filesystem Threads::Threads)
wavecast_embed(wavecast_isa mnemonic_files mnemonics/*.txt)
# At -O2, GCC otherwise leaves most lane loops scalar.
target_compile_options(wavecast_isa PUBLIC $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)

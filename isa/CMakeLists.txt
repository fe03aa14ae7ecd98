wavecast_room(isa wavecast_arch Threads::Threads)
wavecast_embed(wavecast_isa mnemonic_files mnemonics/*.txt)
# At -O2, GCC otherwise leaves most lane loops scalar, and turns the simplest into copies half a vector wide.
target_compile_options(wavecast_isa PUBLIC $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>
                       PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns -fpeel-loops>)
set_source_files_properties(matrix/panel_product.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

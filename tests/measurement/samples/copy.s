// Copies one double for each thread: two vector and one scalar ALU instruction, one scalar load, one load and one store.
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.text
.globl copy
.p2align 8
.type copy,@function
copy:
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_lshl_b32 s2, s2, 8
  v_add_u32 v0, s2, v0
  v_lshlrev_b32 v0, 3, v0
  s_waitcnt lgkmcnt(0)
  global_load_dwordx2 v[2:3], v0, s[4:5]
  s_waitcnt vmcnt(0)
  global_store_dwordx2 v0, v[2:3], s[6:7]
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel copy
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_next_free_vgpr 4
.amdhsa_next_free_sgpr 8
.amdhsa_accum_offset 4
.end_amdhsa_kernel

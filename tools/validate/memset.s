// Stands for the runtime's memset: each workgroup of 256 threads clears 4 KiB.
.text
memset:
  s_load_dwordx2 s[4:5], s[0:1], 0
  v_lshl_add_u32 v0, s2, 8, v0
  v_lshlrev_b32 v0, 4, v0
  v_mov_b64 v[2:3], 0
  v_mov_b64 v[4:5], 0
  s_waitcnt lgkmcnt(0)
  global_store_dwordx4 v0, v[2:5], s[4:5]
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel memset
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 8
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 8
  .amdhsa_accum_offset 8
.end_amdhsa_kernel

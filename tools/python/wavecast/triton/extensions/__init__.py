"""HIP extensions of a Python program, and the tools of ROCm that libraries run."""

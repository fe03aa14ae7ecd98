import sys

from wavecast.triton.command import main

sys.exit(main(sys.argv[1:]))

extends: gfx942
description: AMD Instinct MI300X

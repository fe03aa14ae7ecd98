extends: gfx1250
description: AMD Instinct MI455X

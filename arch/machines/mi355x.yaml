extends: gfx950
description: AMD Instinct MI355X

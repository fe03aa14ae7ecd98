"""Stands in for hip-python where it is not installed. Triton's gfx1250 examples import it only to start the runtime."""

from typing import NoReturn


class _Runtime:
    def hipInit(self, flags: int) -> tuple[int]:
        return (0,)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"wavecast does not simulate the HIP runtime's {name}")


hip = _Runtime()

"""What a kernel's IR shows it to do with its pointers."""

from __future__ import annotations

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

from wavecast.triton.ir import MERGE, Module, Operation

# In place of an argument's position, for all pointers that are made from integers.
FROM_INTEGERS = -1

_SAME_VALUES = {
    *("tt.splat", "tt.broadcast", "tt.expand_dims", "tt.reshape", "tt.trans", "tt.bitcast", "ttg.convert_layout"),
    *("arith.extsi", "arith.extui", "arith.trunci"),
}
_STRIDED = ("tt.make_tensor_ptr", "tt.make_tensor_descriptor")
_DERIVES_POINTERS = {
    *(*_SAME_VALUES, *_STRIDED, MERGE, "arith.select"),
    *("tt.addptr", "tt.advance", "amdg.update_tensor_descriptor"),
}
_LOADS = re.compile(r"\.(\w+_)?load(_to_local)?$|global_to_local$|descriptor_gather$|prefetch")
_STORES = re.compile(r"\.(\w+_)?store$|local_to_global$|descriptor_scatter$")
_FLOAT = re.compile(r"[<x]b?f\d")
_FOLDS: dict[str, Callable[[int, int], int]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.divsi": lambda a, b: b and a // b,
    "arith.remsi": lambda a, b: b and a % b,
}


class PointerUse:
    """Pointers go by the position of the argument that they come from."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.steps = lru_cache(maxsize=64)(self._steps)

    @cached_property
    def _module(self) -> Module:
        return Module(self._text)

    @property
    def argument_count(self) -> int:
        return len(self._module.arguments)

    @cached_property
    def _roots(self) -> defaultdict[int, set[int]]:
        module = self._module
        seeds = {value: position for position, value in enumerate(module.arguments)}
        for operation in module.operations:
            if operation.name == "tt.int_to_ptr" or (operation.name == "tt.load" and "ptr<!tt.ptr" in operation.text):
                seeds[operation.results[0]] = FROM_INTEGERS

        def carriers(user: Operation) -> list[int]:
            if user.name not in _DERIVES_POINTERS:
                return []
            return user.operands[1:] if user.name == "arith.select" else user.operands[:1]

        return module.spread(seeds, carriers)

    def _used_otherwise_than(self, harmless: re.Pattern[str]) -> set[int]:
        return {
            root
            for operation in self._module.operations
            if operation.name not in _DERIVES_POINTERS and not harmless.search(operation.name)
            for value in operation.operands
            for root in self._roots[value]
        }

    @cached_property
    def may_be_read(self) -> set[int]:
        return self._used_otherwise_than(_STORES)

    @cached_property
    def may_be_written(self) -> set[int]:
        return self._used_otherwise_than(_LOADS)

    @cached_property
    def is_steered_by_floats(self) -> bool:
        """Whether a float from memory can decide a branch, an address or a mask."""
        module = self._module
        # An integer that is loaded through a cast pointer may lie in a float tensor.
        casts = any(
            op.name == "tt.bitcast" and "tt.ptr" in op.text and _FLOAT.search(op.text) for op in module.operations
        )
        loads = [op for op in module.operations if op.results and (_LOADS.search(op.name) or "atomic" in op.name)]
        seeds = {op.results[0]: 1 for op in loads if casts or _FLOAT.search(op.text)}
        marks = module.spread(seeds, lambda user: user.operands)
        return any(marks[value] for op in module.operations for value in _deciding(op))

    def _steps(self, arguments: Sequence[int | None], grid: Sequence[int]) -> dict[int, set[int] | None]:
        """The numbers of elements, multiples of which are added to each pointer. `arguments` has the integers."""
        module = self._module
        known = {value: n for value, n in zip(module.arguments, arguments, strict=True) if n is not None}
        steps: defaultdict[int, set[int]] = defaultdict(set)
        looping = {op.results[0] for op in module.operations if op.is_in_loop}
        # A loop's variables learn of its body only in the second pass.
        for operation in module.operations * 2:
            if len(operation.results) == 1:
                number = _number(operation, known, grid)
                if number is not None:
                    known[operation.results[0]] = number
                else:
                    steps[operation.results[0]] = _steps_of(operation, known, steps, looping)
        found: defaultdict[int, set[int]] = defaultdict(set)
        for operation in module.operations:
            for root in self._roots[operation.operands[0]] if operation.operands else []:
                found[root] |= _moves(operation, known, steps, looping)
        sums = {op.results[0] for op in module.operations if op.name == "arith.addi"}
        is_computed = any(op.name == "tt.int_to_ptr" and op.operands[0] in sums for op in module.operations)
        return {**found, FROM_INTEGERS: None if is_computed else found[FROM_INTEGERS]}


def _deciding(op: Operation) -> list[int]:
    """The operands that decide where it goes, or which memory it touches."""
    name, operands = op.name, op.operands
    if name in ("tt.addptr", "tt.load", "tt.gather", "tt.histogram"):
        return operands[:1] if name == "tt.histogram" else operands[1:2]
    if name in ("tt.store", "tt.atomic_rmw"):
        return operands[2:3]
    if name.startswith(("scf.", "cf.")):
        return operands
    if ".buffer_" in name or "descriptor" in name or "async" in name:
        return operands if _LOADS.search(name) else operands[:-1] if "descriptor" in name else operands[1:]
    return []


def _number(operation: Operation, known: dict[int, int], grid: Sequence[int]) -> int | None:
    """Its result, if that is the same for every element, program and iteration."""
    name, operands = operation.name, operation.operands
    if name == "arith.constant":
        constant = re.match(r" (?:dense<)?(-?\d+)>? :", operation.text)
        return int(constant[1]) if constant else None
    if name in ("tt.get_program_id", "tt.get_num_programs"):
        size = grid["xyz".index(operation.text.lstrip()[0])]
        return size if name == "tt.get_num_programs" else 0 if size == 1 else None
    if not operands or not all(value in known for value in operands):
        return known.get(operation.results[0]) if name == MERGE and not operands else None
    if name == "scf.for":
        first, end, step = (known[value] for value in operands)
        return first if first + step >= end else None
    if name in _SAME_VALUES or (name == MERGE and len(operands) == 1):
        return known[operands[0]]
    return _FOLDS[name](known[operands[0]], known[operands[1]]) if name in _FOLDS else None


def _steps_of(op: Operation, known: dict[int, int], steps: dict[int, set[int]], looping: set[int]) -> set[int]:
    numbers = [known[value] for value in op.operands if value in known]
    inner = {step for value in op.operands for step in steps[value]}
    if op.name == "scf.for":
        return steps[op.operands[0]] | {known.get(op.operands[2], 1)}
    if op.name == "arith.muli" and numbers:
        return {step * numbers[0] for step in inner}
    if op.name in ("arith.addi", "arith.subi"):
        return inner | set(numbers if looping.intersection(op.operands) else [])
    return inner if op.name in _SAME_VALUES or op.name == MERGE else {1}


def _moves(op: Operation, known: dict[int, int], steps: dict[int, set[int]], looping: set[int]) -> set[int]:
    """A number that is added just once is no step: it is as likely a length, and an index that is off by one."""
    if op.name in _STRIDED:
        shape, strides = (len(re.findall("%", part)) for part in re.findall(r"\[([^]]*)]", op.text)[:2])
        return {known[value] for value in op.operands[1 + shape :][:strides] if value in known}
    if op.name != "tt.addptr" and ".buffer_" not in op.name:
        return set()
    offset = op.operands[1]
    return {known[offset]} if offset in known and op.operands[0] in looping else steps[offset]

"""Compiles the kernels to an object file, which is the same for every CPU that has AVX-512 VNNI.

Loading that file takes a fraction of the time and memory that importing Numba would, in each of the daemon's processes.
"""

import os

# Numba reads these when it is imported. It would otherwise compile for this very CPU.
_CPU, _FEATURES = "x86-64-v4", "+avx512vnni,-prefer-256-bit"
os.environ.update(NUMBA_CPU_NAME=_CPU, NUMBA_CPU_FEATURES=_FEATURES, NUMBA_DISABLE_JIT="0", NUMBA_BOUNDSCHECK="0")

import llvmlite.binding as llvm  # type: ignore[import-untyped]  # noqa: E402
from numba import cfunc, types  # noqa: E402

from hived.embedding.vnni.kernels import embed  # noqa: E402
from hived.embedding.vnni.program import ENTRY_POINT  # noqa: E402


def compile_kernels() -> bytes:
    compiled = cfunc(types.void(*[types.int64] * 6), error_model="numpy")(embed)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = ENTRY_POINT
    # Seen as a whole program, the kernels count no references and raise nothing, so the code for both drops out.
    for function in module.functions:
        if not function.is_declaration and function.name != ENTRY_POINT:
            function.linkage = "internal"
    target = llvm.Target.from_default_triple().create_target_machine(_CPU, _FEATURES, opt=3, jit=True)
    passes = llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    if needs := [each.name for each in module.functions if each.is_declaration and not each.name.startswith("llvm.")]:
        raise RuntimeError(f"the kernels call {', '.join(needs)}, which the daemon cannot link")
    code: bytes = target.emit_object(module)
    return code

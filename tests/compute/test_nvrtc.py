"""NVRTC compiles every kernel as the CUDA backend would, and agrees with what Python read from the source."""

import re
from functools import cache

import pytest

from rgbdgpu.compute.kernel import kernel_names, load_kernel

every_kernel = pytest.mark.parametrize("name", kernel_names())
pytestmark = pytest.mark.usefixtures("cupy")
_ADDED_BY_CUPY = ("-ftz=true", "--device-as-default-execution-space")
# Instructions whose results a CPU does not share: fused or approximate ones, and arithmetic that, without a rounding
# mode, the assembler may still fuse.
_INEXACT = r"\b(?:fma|mad)\.\S*f\d\d|\w+\.(?:approx|full)\S*|\b(?:add|sub|mul)(?:\.ftz)?\.f\d\d"


@cache
def compiled(source, architecture=75, *more_options):
    """PTX and machine code."""
    from cupy.cuda import nvrtc

    from rgbdgpu.compute.cuda import NVRTC_OPTIONS

    options = more_options or NVRTC_OPTIONS
    program = nvrtc.createProgram(source, "kernel.cu", [], [])
    try:
        nvrtc.compileProgram(program, [*options, *_ADDED_BY_CUPY, f"-arch=sm_{architecture}"])
    except nvrtc.NVRTCError:
        pytest.fail(nvrtc.getProgramLog(program))
    else:
        return nvrtc.getPTX(program).decode(), nvrtc.getCUBIN(program)
    finally:
        nvrtc.destroyProgram(program)


@every_kernel
@pytest.mark.parametrize("architecture", [75, 90])
def test_a_kernel_compiles_to_exact_arithmetic(name, architecture):
    ptx, machine_code = compiled(load_kernel(name).source, architecture)
    assert name.encode() in machine_code
    assert not re.findall(_INEXACT, ptx)


@pytest.mark.parametrize("option", ["--fmad=true", "--prec-div=false", "--prec-sqrt=false"])
def test_inexact_arithmetic_would_be_noticed(option):
    options = {"--fmad": "--fmad=false", option.partition("=")[0]: option}.values()
    assert re.findall(_INEXACT, compiled(load_kernel("place_histogram").source, 75, *options)[0])


@every_kernel
def test_the_parameters_are_those_that_were_compiled(name):
    kernel = load_kernel(name)
    (declared,) = re.findall(rf"\.entry {name}\((.*?)\)", compiled(kernel.source, 75)[0], re.DOTALL)
    expected = [
        "u64" if p.pointer else f"{p.dtype.kind.replace('i', 'u')}{8 * p.dtype.itemsize}" for p in kernel.parameters
    ]
    assert re.findall(r"\.param \.(\w+)", declared) == expected


@every_kernel
def test_numpy_s_layouts_are_the_compiler_s(name):
    kernel = load_kernel(name)
    facts = [fact for p in kernel.parameters for fact in layout(f"(({p.c_type}*)0)[0]", p.dtype)]
    stores = "".join(f"out[{i}] = (int)(i64)({expression});" for i, (expression, _) in enumerate(facts))
    types = f"#define KERNEL static __device__ void\n{kernel.source}"  # The kernel itself is then left out.
    ptx, _ = compiled(f'{types}\nextern "C" __global__ void facts(volatile int* out) {{ {stores} }}', 75)
    probe = ptx[ptx.index(".entry facts") :]
    registers = dict(re.findall(r"mov\.\w32\s+(%r\d+), (\d+);", probe))
    stored = re.findall(r"st\.volatile\S+\s+\[.*\], (\S+);", probe)
    assert [int(registers.get(value, value)) for value in stored] == [value for _, value in facts]


def layout(member, dtype, offset=0):
    """C expressions for the offset, size and kind of a value and all its members, each with NumPy's answer."""
    yield f"&{member}", offset
    yield f"sizeof({member})", dtype.itemsize
    if dtype.subdtype:
        yield from layout(f"{member}[0]", dtype.base, offset)
    elif dtype.names:
        for name, (field, start) in dtype.fields.items():
            yield from layout(f"{member}.{name}", field, offset + start)
    else:
        yield f"(decltype(+{member}))0.5 > 0", dtype.kind == "f"

"""The stand-ins have the real packages' signatures, and are as strict as they claim."""

import ast
import inspect
import os
import re
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

from rgbdgpu.compute.kernel import kernel_names, load_kernel
from tests.compute import fake_cuml, fake_cupy

ALL = slice(None)


def functions_in(fake, path=""):
    """The dotted name of everything public that can be called."""
    for name, member in vars(fake).items():
        if not name.startswith("_") or name == "__call__":
            if callable(member) and member is not fake_cupy.ndarray:
                yield path + name
            if not inspect.isfunction(member):
                yield from functions_in(member, f"{path}{name}.")


def parameters(function):
    """Names and defaults. Cython keeps some signatures only in the docstring, with C types."""
    try:
        found = inspect.signature(function).parameters.values()
        pairs = [(p.name, "" if p.default is p.empty else repr(p.default)) for p in found]
    except ValueError:
        listed = re.match(r"[\w.]+\((.*)\)", function.__doc__)[1]
        pairs = re.findall(r"(\w+)(?:=([^,]+))?(?:,|$)", listed)
    return [pair for pair in pairs if pair[0] != "self"]


@pytest.mark.parametrize("name", [*functions_in(fake_cupy.cupy, "cupy."), *functions_in(fake_cupy.cupyx, "cupyx.")])
def test_a_signature_is_cupy_s(cupy, name):
    package, _, path = name.partition(".")
    real = attrgetter(path)(pytest.importorskip(package))
    assert parameters(attrgetter(name)(fake_cupy)) == parameters(real)


@pytest.mark.parametrize("name", kernel_names())
def test_real_cupy_arrays_of_every_type_can_be_sliced_and_bound(cupy, name):
    """Arrays over memory that is never touched need no driver."""
    memory, kernel = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(4096, 1 << 20, None, 0), 0), load_kernel(name)
    arguments = {p.name: cupy.ndarray((3, 2), p.dtype, memory)[1:] if p.pointer else 1 for p in kernel.parameters}
    for parameter, value in zip(kernel.parameters, kernel.bind(arguments), strict=True):
        assert value.dtype == parameter.dtype
        assert not parameter.pointer or value.data.ptr == 4096 + 2 * parameter.dtype.itemsize


def cuml_class(file, name):
    spec = find_spec("cuml")
    folder = os.environ.get("CUML_SOURCE") or (spec and Path(spec.origin).parent)
    if not folder:
        pytest.skip("cuML takes 4 GB; install it, or set CUML_SOURCE to the folder cuml/ of its unpacked wheel")
    module = ast.parse(Path(folder, file).read_text(encoding="utf-8"))
    return next(node for node in module.body if getattr(node, "name", None) == name)


def method(class_node, name):
    return next(node for node in class_node.body if getattr(node, "name", None) == name)


def test_the_signatures_and_attributes_are_cuml_s():
    svc = cuml_class("svm/linear_svc.py", "LinearSVC")
    mixin = cuml_class("linear_model/base.py", "LinearClassifierMixin")
    fake = ast.parse(inspect.getsource(fake_cuml.LinearSVC)).body[0]
    assert mixin.name in map(ast.unparse, svc.bases)
    for real, name in ((svc, "__init__"), (svc, "fit"), (mixin, "decision_function")):
        assert ast.unparse(method(fake, name).args) == ast.unparse(method(real, name).args)
    read = set(re.findall(r"self\.(\w+)", ast.unparse(method(mixin, "decision_function"))))
    assert read == {"coef_", "intercept_"}
    assert {f"{name} = ReflectedAttr()" for name in read} <= set(map(ast.unparse, svc.body))


def test_device_memory_is_garbage_that_the_host_cannot_read(cuda):
    lane = cuda.lane()
    mirror = lane.mirror((2,), np.int32)
    with pytest.raises(TypeError, match="cannot read"):
        np.asarray(mirror.device)
    mirror.host[:] = 0
    lane.download(mirror, ALL)
    lane.wait()
    assert mirror.host.all()


def test_work_runs_only_when_it_is_waited_for(cuda):
    first, second = cuda.lane(), cuda.lane()
    mirror = first.mirror((2,), np.int32)
    first.launch("clear", 1, 1, words=2, counters=mirror.device)
    second.download(mirror, ALL)
    second.wait()
    assert mirror.host.all()
    second.follow(first.mark())
    second.download(mirror, ALL)
    assert mirror.host.all()
    second.wait()
    assert not mirror.host.any()


def test_pinned_memory_must_outlive_its_copy(cuda):
    lane = cuda.lane()
    lane.upload(lane.mirror((2,), np.int32), ALL)
    with pytest.raises(AssertionError, match="freed"):
        lane.wait()

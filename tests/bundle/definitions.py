"""The judge's own cases, references and checks, from a checkout of github.com/tensara/problems."""

import contextlib
import hashlib
import runpy
import sys
import types
from unittest import mock

import torch

WHOLE_TYPES = {"int": torch.int32, "uint32_t": torch.int32, "size_t": torch.int64, "uint64_t": torch.int64}


class Problem:
    """What a definition expects of the judge's base class."""

    def __init__(self, name, **_):
        self.name = name

    def param_dtype(self, key):
        found = next(one for number, one in enumerate(self.parameters) if key in (number, one["name"]))
        return WHOLE_TYPES.get(found["type"], torch.float32)

    @staticmethod
    def get_seed(text):
        return int.from_bytes(hashlib.md5(text.encode()).digest()[:4], "little") % 2**31


class Case:
    def __init__(self, problem, given):
        self.problem, self.title = problem, f"{problem.name} {given['name']}"
        self.inputs = given["create_inputs"]()
        self.expected = self.reference()
        self.output = torch.zeros_like(self.expected).contiguous()
        self.arguments = [*self.inputs, self.output, *problem.get_extra_params(given)]

    def reference(self):
        return self.problem.reference_solution(*self.inputs)

    def is_right(self):
        return bool(self.problem.verify_result(self.expected, self.output)[0])


def no_context(*_, **__):
    return contextlib.nullcontext()


def cases(checkout, name):
    """While they are in use, a reference does not pay for entering `no_grad` and `autocast`, which do nothing here."""
    sys.modules["problem"] = types.SimpleNamespace(Problem=Problem)
    problem = runpy.run_path(checkout / "problems" / name / "def.py")[name.replace("-", "_")]()
    with mock.patch.multiple(torch, no_grad=no_context, autocast=no_context):
        for given in problem.generate_test_cases():
            yield Case(problem, given)

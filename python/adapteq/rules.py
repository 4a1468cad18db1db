"""The equalizers by name, as the extension binds them: a kernel RULE_kernel_ff makes a rule."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from . import _native

KERNELS: dict[str, Any] = vars(_native._kernels())
RULES = tuple(
    name.removesuffix("_kernel_ff")
    for name in KERNELS
    if name.endswith("_kernel_ff") and not name.startswith(("symbol_", "adaptive_"))
)


def _factory(rule: str, is_complex: bool) -> Callable[..., Any]:
    if rule not in RULES:
        raise ValueError(f"rule is {rule!r}, but must be one of {', '.join(sorted(RULES))}")
    return KERNELS[f"{rule}_kernel_{'cc' if is_complex else 'ff'}"]


@cache
def arguments_of(rule: str) -> dict[str, str]:
    """Return the arguments that the rule takes, each with its type."""
    make = _factory(rule, False)
    # pybind11 tells a signature only as the first line of the docstring.
    function = vars(make)["__init__"] if isinstance(make, type) else make
    return dict(re.findall(r"(\w+): ([^=:]+) = ", str(function.__doc__).splitlines()[0]))


def make_kernel(rule: str, is_complex: bool, arguments: Mapping[str, Any]) -> Any:
    """Return the rule's kernel, or raise a ValueError that names the argument at fault."""
    make, allowed = _factory(rule, is_complex), arguments_of(rule)
    for name, value in arguments.items():
        if name not in allowed:
            raise ValueError(
                f"rule {rule} does not take {name}={value!r:.60}; it takes {', '.join(allowed)}"
            )
    try:
        return make(**arguments)
    except TypeError:
        # pybind11 does not say which argument has the wrong type.
        for name, value in arguments.items():
            try:
                make(**{name: value})
            except TypeError:
                raise ValueError(f"{name} is {value!r:.60}, but must be {allowed[name]}") from None
            except ValueError:
                continue
        raise

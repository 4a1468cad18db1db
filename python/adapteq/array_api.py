"""The equalizers on NumPy arrays, without a scheduler."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import methodcaller
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .frames import Frame, frame_of
from .many_streams import ManyStreams
from .rules import arguments_of, make_kernel
from .samples import as_samples, sample_type
from .sizing import saved_size, size_from_training
from .soft_bits import RELIABILITY_OUTPUTS, soft_bits_of

MAX_STREAMS = 4096


def _given(variables: dict[str, Any]) -> dict[str, Any]:
    """Return the block's arguments that were given, from the `locals()` of a call."""
    ours = ("self", "x", "rule", "dtype", "reference", "training_starts", "outputs", "others")
    named = {name: value for name, value in variables.items() if name not in ours}
    return {name: value for name, value in named.items() if value is not None} | variables["others"]


class Equalizer:
    """A streaming equalizer that gives the same values as the block, and has its methods.

    `rule` is one of `adapteq.RULES`. An argument of None has the block's default, and one that the
    rule does not take raises ValueError. The blocks' pages give the details.

    The link, for every rule:
        constellation: points, a name such as "16qam", or a `digital.constellation`.
        training_sequence: the symbols with which the stream, or each burst, begins.
        frame: a `Frame`, in place of those two.
        sps: samples a symbol.
        training_start_tag: if not empty, training waits for `training_starts`.
        adapt_after_training: whether to go on learning from decisions.
    "smzep", "smee", "lms" and "rmc":
        num_taps, num_feedback_taps, delay: the filter's shape; by default 11 centred taps.
        step_size, tracking_step_size, kernel_size, window: those of the published rule.
        initial_taps, track_carrier: where to start, and whether to follow the phase.
    "mlse":
        channel_length, max_states: the size of the trellis.
    "iterative":
        channel_length, iterations: limits, which it otherwise finds.
        num_inputs: sensors to combine; x then has the shape (sensors, samples).
    "neural":
        num_taps, delay, hidden_units, loss, loss_order, step_size: the network and its training.
        weights_file, save_file: where its weights come from, and where they go.

    Given arrays of shape (streams, samples), it runs one equalizer on each row.

    >>> from gnuradio import adapteq
    >>> link = adapteq.links.paper_link(4000)
    >>> equalizer = Equalizer("rmc", constellation=adapteq.PAM4,
    ...                       training_sequence=link.symbols[:500])
    >>> pieces = [equalizer.process(piece) for piece in np.split(link.samples, 4)]
    >>> equalizer.status()["locked"]
    True
    """

    def __init__(
        self,
        rule: str = "smzep",
        dtype: DTypeLike = np.float32,
        *,
        constellation: Any = None,
        training_sequence: ArrayLike | None = None,
        frame: Frame | None = None,
        sps: int = 1,
        training_start_tag: str | None = None,
        adapt_after_training: bool | None = None,
        num_taps: int | None = None,
        num_feedback_taps: int | None = None,
        delay: int | None = None,
        step_size: float | None = None,
        tracking_step_size: float | None = None,
        kernel_size: float | None = None,
        window: int | None = None,
        initial_taps: ArrayLike | None = None,
        track_carrier: bool | None = None,
        channel_length: int | None = None,
        max_states: int | None = None,
        iterations: int | None = None,
        num_inputs: int | None = None,
        hidden_units: int | None = None,
        loss: str | None = None,
        loss_order: int | None = None,
        weights_file: str | PathLike | None = None,
        save_file: str | PathLike | None = None,
        **others: Any,
    ):
        arguments = _given(locals())
        self.dtype = sample_type(dtype)
        self._make_kernel = self._factory(rule, arguments)
        self._kernel = self._make_kernel()
        self._early_calls: list[Callable[[Any], None]] = []
        self._shortcut: Callable[[Any, Any], np.ndarray | None] | None = None
        self._stream_shape: tuple[int, ...] | None = None
        self._sensors = int(num_inputs or 1)

    def _factory(self, rule: str, arguments: dict[str, Any]) -> Callable[[], Any]:
        return partial(make_kernel, rule, self.dtype.kind == "c", arguments)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        method = getattr(self._kernel, name)
        if self._stream_shape is not None or not name.startswith(("set_", "load_")):
            return method

        # Until the first samples show how many streams there are, setters apply to all to come.
        def set_for_all(*arguments: Any, **keywords: Any) -> None:
            getattr(self._kernel, name)(*arguments, **keywords)
            if self._stream_shape is None:
                self._early_calls.append(methodcaller(name, *arguments, **keywords))

        return set_for_all

    def process(
        self,
        x: ArrayLike,
        reference: ArrayLike | None = None,
        training_starts: Sequence[int] = (),
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """Take the next samples and return the symbols that they complete.

        `reference` holds the symbol that belongs to each sample (sps 1). `training_starts` are
        indices into `x` that act as training tags; they need a `training_start_tag`. The symbols
        go into `out`, if given: one item for each `sps` samples, rounded up.
        """
        if self._shortcut and out is None and len(training_starts) == 0:
            symbols = self._shortcut(x, reference)
            if symbols is not None:
                return symbols
        return self.process_all(x, reference, training_starts, (), out)["symbols"]

    def process_all(
        self,
        x: ArrayLike,
        reference: ArrayLike | None = None,
        training_starts: Sequence[int] = (),
        outputs: Sequence[str] = (),
        out: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        """Like `process`, but return "symbols" and the named ones of `output_names()`."""
        samples, reference = self._checked(x, reference, training_starts, outputs)
        if self._sensors > 1:
            if samples.shape[:-1] != (self._sensors,):
                raise ValueError(
                    f"the shape of x is {samples.shape}, but must be ({self._sensors}, samples)"
                )
            return self._kernel.process(samples.T, reference, training_starts, outputs, out)
        if out is not None:
            self._check_out(out, samples, reference)
        if samples.shape[:-1] != self._stream_shape or samples.ndim == 0:
            self._take_shape(samples.shape)
        return self._kernel.process(samples, reference, training_starts, outputs, out)

    def _checked(
        self,
        x: ArrayLike,
        reference: ArrayLike | None,
        training_starts: Sequence[int],
        outputs: Sequence[str],
    ) -> tuple[np.ndarray, np.ndarray | None]:
        samples = as_samples("x", x, self.dtype)
        if reference is not None:
            reference = as_samples("reference", reference, self.dtype)
            if reference.shape != samples.shape:
                raise ValueError(
                    f"the shape of reference is {reference.shape}, "
                    f"but must be that of x, {samples.shape}"
                )
        for name in outputs:
            if name not in (names := self._kernel.output_names()):
                raise ValueError(f"an item of outputs is {name!r}, but must be one of {names}")
        for start in training_starts:
            if start < 0:
                raise ValueError(f"an item of training_starts is {start}, but must be 0 or more")
        return samples, reference

    def _check_out(self, out: np.ndarray, samples: np.ndarray, reference: ArrayLike | None) -> None:
        shape = (*samples.shape[:-1], -(-samples.shape[-1] // self._kernel.sps()))
        if out.shape != shape:
            raise ValueError(f"the shape of out is {out.shape}, but must be {shape}")
        if any(
            np.may_share_memory(out, other) for other in (samples, reference) if other is not None
        ):
            raise ValueError("out shares memory with the input, but must be another array")

    def _take_shape(self, shape: tuple[int, ...]) -> None:
        if self._stream_shape is not None:
            expected = ", ".join([*map(str, self._stream_shape), "samples"])
            raise ValueError(f"the shape of x is {shape}, but must stay ({expected})")
        if len(shape) == 2:
            # An audio library's (samples, channels) would pass for many very short streams.
            if not 0 < shape[0] <= MAX_STREAMS or (shape[1] <= 2 and shape[0] > 64):
                raise ValueError(
                    f"the shape of x is {shape}, but must be (streams, samples) with 1 to "
                    f"{MAX_STREAMS} streams; time runs along the last axis, so pass x.T for columns"
                )
            self._kernel = ManyStreams(self._make_kernel, shape[0], self._early_calls)
        elif len(shape) != 1:
            raise ValueError(
                f"the shape of x is {shape}, but must be (samples) or (streams, samples)"
            )
        else:
            self._shortcut = getattr(self._kernel, "process_if_plain", None)
        self._stream_shape = shape[:-1]

    def flush_all(self, outputs: Sequence[str] = ()) -> dict[str, np.ndarray]:
        """Like `flush`, with the outputs of `process_all`."""
        rows = (self._sensors,) if self._sensors > 1 else self._stream_shape or ()
        missing = np.full((*rows, self.delay() * self.sps()), np.nan, self.dtype)
        return self.process_all(missing, outputs=outputs)

    def flush(self) -> np.ndarray:
        """End the stream and return its last `delay()` symbols."""
        return self.flush_all()["symbols"]


@dataclass(frozen=True)
class Equalized:
    """A whole equalized recording: item j of each array belongs to symbol j."""

    symbols: np.ndarray
    outputs: dict[str, np.ndarray]
    """The optional outputs that were asked for."""
    equalizer: Equalizer
    """The equalizer as the recording left it, for `taps()` and the like."""
    sizes: dict[str, int]
    """The arguments that were chosen from the training; empty if the defaults were enough."""
    _find_soft_bits: Callable[[], np.ndarray] = field(repr=False)

    @cached_property
    def soft_bits(self) -> np.ndarray:
        """The data symbols' bits in order, descrambled: ln P(1) / P(0), as flat float32.

        They are worked out at the first use. With many streams there is a row for each.
        """
        return self._find_soft_bits()

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> np.ndarray:
        return self.symbols.astype(dtype or self.symbols.dtype, copy=bool(copy))

    def __len__(self) -> int:
        return len(self.symbols)


def equalize(
    x: ArrayLike,
    rule: str = "smzep",
    *,
    reference: ArrayLike | None = None,
    training_starts: Sequence[int] | None = None,
    outputs: Sequence[str] = (),
    sensors: bool = False,
    dtype: DTypeLike | None = None,
    constellation: Any = None,
    training_sequence: ArrayLike | None = None,
    frame: Frame | None = None,
    sps: int = 1,
    training_start_tag: str | None = None,
    adapt_after_training: bool | None = None,
    num_taps: int | None = None,
    num_feedback_taps: int | None = None,
    delay: int | None = None,
    step_size: float | None = None,
    tracking_step_size: float | None = None,
    kernel_size: float | None = None,
    window: int | None = None,
    initial_taps: ArrayLike | None = None,
    track_carrier: bool | None = None,
    channel_length: int | None = None,
    max_states: int | None = None,
    iterations: int | None = None,
    num_inputs: int | None = None,
    hidden_units: int | None = None,
    loss: str | None = None,
    loss_order: int | None = None,
    weights_file: str | PathLike | None = None,
    save_file: str | PathLike | None = None,
    **others: Any,
) -> Equalized:
    """Equalize a whole recording, with the delay removed and no symbol lost.

    `training_starts` are the samples at which frames begin; by default there is one, at the first.
    `reference` holds the symbol that belongs to each sample. `outputs` names optional outputs,
    such as "error". With `sensors`, the rows of `x` are sensors that "iterative" combines.
    The other arguments are those of `Equalizer`. Where `num_taps`,
    `num_feedback_taps` or `channel_length` is not given and the first training shows the default
    to be too short, it is chosen from that training.

    >>> from gnuradio import adapteq
    >>> sent = np.random.default_rng(0).choice([-1.0, 1.0], 2000)
    >>> x = sent + 0.9 * np.roll(sent, 12)
    >>> result = equalize(x, "rmc", training_sequence=sent[:300])
    >>> adapteq.metrics.symbol_error_rate(result.symbols[300:], sent[300:], [-1, 1])
    0.0
    """
    arguments = _given(locals())
    samples = np.asarray(x)
    if arguments.pop("sensors") and samples.ndim == 2:
        if "num_inputs" not in arguments_of(rule):
            raise ValueError(f"sensors is True, but must be False: rule {rule} takes one input")
        arguments["num_inputs"] = len(samples)
        samples = samples[0] if len(samples) == 1 else samples
    dtype = samples.dtype if dtype is None else dtype
    if training_starts is None:
        training_starts = ()
    elif not training_start_tag:
        arguments["training_start_tag"] = "training"
    equalizer = Equalizer(rule, dtype, **arguments | saved_size(arguments))
    samples, reference = equalizer._checked(samples, reference, training_starts, outputs)
    waits = reference is None and arguments.get("training_start_tag")
    sizes = {}
    if samples.ndim == 1 and (len(training_starts) or not waits):
        samples = samples.astype(equalizer.dtype, copy=False)
        start = int(min(training_starts)) if waits else 0
        sizes = size_from_training(rule, samples, reference, arguments, start)
    if sizes:
        arguments |= sizes
        equalizer = Equalizer(rule, dtype, **arguments)

    ports = [name for name in RELIABILITY_OUTPUTS if name in equalizer.output_names()]
    if rule == "mlse" and "soft_bits" not in outputs:
        # Soft bits make the detector several times slower, so it runs again if they are wanted.
        twin = Equalizer(rule, dtype, **arguments)
        inputs = deepcopy((samples, reference, training_starts))
        whole = _whole(equalizer, samples, reference, training_starts, outputs)
        evidence = partial(_whole, twin, *inputs, ports)
    else:
        whole = _whole(equalizer, samples, reference, training_starts, [*outputs, *ports])
        evidence = partial(dict, _with_gaps(whole, samples, equalizer.sps()))

    link = frame_of(frame, training_sequence, constellation)
    starts = [-(-int(start) // equalizer.sps()) for start in training_starts]
    starts = starts if arguments.get("training_start_tag") else [0]
    asked = {
        name: values for name, values in whole.items() if name in outputs and name != "symbols"
    }
    return Equalized(
        whole["symbols"], asked, equalizer, sizes, lambda: soft_bits_of(link, starts, evidence())
    )


def _whole(
    equalizer: Equalizer,
    samples: np.ndarray,
    reference: ArrayLike | None,
    training_starts: Sequence[int],
    outputs: Sequence[str],
) -> dict[str, np.ndarray]:
    """Return the outputs for all symbols, without the delay."""
    body = equalizer.process_all(samples, reference, training_starts, outputs)
    tail = equalizer.flush_all(outputs)
    time_axis = body["symbols"].ndim - 1
    after_delay = (slice(None),) * time_axis + (slice(equalizer.delay(), None),)
    return {
        name: np.concatenate([body[name], tail[name]], axis=time_axis)[after_delay] for name in body
    }


def _with_gaps(
    outputs: dict[str, np.ndarray], samples: np.ndarray, sps: int
) -> dict[str, np.ndarray]:
    """Mark the symbols whose own samples are missing, unless a variance says what that cost."""
    if "variance" in outputs or np.isfinite(np.vdot(samples, samples)):
        return outputs
    is_present = np.isfinite(samples[..., ::sps])
    return outputs | {"symbols": np.where(is_present, outputs["symbols"], np.nan)}

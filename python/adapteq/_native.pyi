# Written by scripts/stubs from the bindings; do not edit.
from __future__ import annotations
import gnuradio.digital.digital_python
import gnuradio.gr.gr_python
import numpy
import typing
__all__: list[str] = ['adaptive_algorithm', 'adaptive_algorithm_smee', 'adaptive_algorithm_smzep', 'adaptive_equalizer_cc', 'adaptive_equalizer_ff', 'callback_block', 'check_frame', 'delaying_block', 'fading_channel_cc', 'fir_channel_cc', 'fir_channel_ff', 'impulse_suppressor_cc', 'impulse_suppressor_ff', 'impulsive_noise_source_c', 'impulsive_noise_source_f', 'iterative_equalizer_cc', 'iterative_equalizer_ff', 'lms_equalizer_cc', 'lms_equalizer_ff', 'mlse_equalizer_cc', 'mlse_equalizer_ff', 'neural_equalizer_cc', 'neural_equalizer_ff', 'rmc_equalizer_cc', 'rmc_equalizer_ff', 'simd_targets', 'smee_equalizer_cc', 'smee_equalizer_ff', 'smzep_equalizer_cc', 'smzep_equalizer_ff', 'soft_demapper_c', 'soft_demapper_cb', 'soft_demapper_cf', 'soft_demapper_f', 'soft_demapper_fb', 'soft_demapper_ff', 'symbol_block_cc', 'symbol_block_ff', 'use_simd_target']
class delaying_block(gnuradio.gr.gr_python.sync_decimator, gnuradio.gr.gr_python.sync_block, gnuradio.gr.gr_python.block, gnuradio.gr.gr_python.basic_block):
    """
    A block that moves tags with its delay.
    """
    def delay(self) -> int:
        """
        The delay, in output items.
        """
    def set_length_tag(self, key: str) -> None:
        """
        Name the tags that give the lengths of packets; at first packet_len. Empty is none.
        """
class symbol_block_ff(delaying_block):
    """
    What all equalizer blocks share.
    """
    def reset(self) -> None:
        """
        Forget the stream and all that was learnt. Settings stay.
        """
    def set_adapt(self, adapt: bool) -> None:
        """
        Switch adaptation on or off from the next output.
        """
    def status(self) -> dict:
        """
        The outputs so far, the lock, the running error in dB and more.
        """
class symbol_block_cc(delaying_block):
    """
    What all equalizer blocks share.
    """
    def reset(self) -> None:
        """
        Forget the stream and all that was learnt. Settings stay.
        """
    def set_adapt(self, adapt: bool) -> None:
        """
        Switch adaptation on or off from the next output.
        """
    def status(self) -> dict:
        """
        The outputs so far, the lock, the running error in dB and more.
        """
class adaptive_algorithm(gnuradio.digital.digital_python.adaptive_algorithm):
    """
    One of our rules for GNU Radio's own equalizers.
    """
class adaptive_equalizer_ff(symbol_block_ff):
    """
    The block that smzep_equalizer, smee_equalizer, lms_equalizer and rmc_equalizer make.
    """
    def set_kernel_size(self, kernel_size: float | None) -> None:
        """
        None tunes it.
        """
    def set_step_size(self, step_size: float | None) -> None:
        """
        None tunes it.
        """
    def set_taps(self, taps: typing.Any) -> None:
        """
        Replace the taps with as many others.
        """
    def set_tracking_step_size(self, tracking_step_size: float | None) -> None:
        """
        None is a tenth of step_size.
        """
    def taps(self) -> numpy.ndarray[typing.Any, numpy.dtype[numpy.float32]]:
        """
        The taps for the next output: newest sample first, then the feedback taps.
        """
class adaptive_equalizer_cc(symbol_block_cc):
    """
    The block that smzep_equalizer, smee_equalizer, lms_equalizer and rmc_equalizer make.
    """
    def set_kernel_size(self, kernel_size: float | None) -> None:
        """
        None tunes it.
        """
    def set_step_size(self, step_size: float | None) -> None:
        """
        None tunes it.
        """
    def set_taps(self, taps: typing.Any) -> None:
        """
        Replace the taps with as many others.
        """
    def set_tracking_step_size(self, tracking_step_size: float | None) -> None:
        """
        None is a tenth of step_size.
        """
    def taps(self) -> numpy.ndarray[typing.Any, numpy.dtype[numpy.complex64]]:
        """
        The taps for the next output: newest sample first, then the feedback taps.
        """
class callback_block(delaying_block):
    """
    Calls worker.work(inputs, outputs, starts) and worker.restart().
    """
    def __init__(self, name: str, input_sizes: list[int], output_sizes: list[int], decimation: int, delay: int, start_tag: str, worker: typing.Any) -> None:
        ...
class soft_demapper_f(gnuradio.gr.gr_python.block, gnuradio.gr.gr_python.basic_block):
    """
    The block that the soft_demapper functions make.
    """
class soft_demapper_c(gnuradio.gr.gr_python.block, gnuradio.gr.gr_python.basic_block):
    """
    The block that the soft_demapper functions make.
    """
class fading_channel_cc(gnuradio.gr.gr_python.sync_block, gnuradio.gr.gr_python.block, gnuradio.gr.gr_python.basic_block):
    """
    Watterson's fading channel.
    """
    def __init__(self, sample_rate: float, delays: list[float] | None = None, gains_db: list[float] | None = None, doppler_spread: float | None = None, seed: float = 0, preset: str | None = None) -> None:
        """
        Watterson's channel: paths that fade independently.
        
        sample_rate: in hertz.
        delays: of the paths, in seconds; None is [0, 2e-3].
        gains_db: their mean powers, which are scaled to add up to 1; None makes them equal.
        doppler_spread: twice the sigma of the Gaussian spectrum, in hertz; None is 1.
        seed: the same seed gives the same fading.
        preset: a channel of ITU-R F.1487, such as "poor", in place of the paths and the spread.
        """
    def delay(self) -> int:
        """
        The samples, 0 to 7, by which all paths are late.
        """
    def reset(self) -> None:
        """
        Forget past samples, and start the fading again.
        """
class impulsive_noise_source_f(gnuradio.gr.gr_python.sync_block, gnuradio.gr.gr_python.block, gnuradio.gr.gr_python.basic_block):
    """
    Impulses over a Gaussian background. `model` is 'bernoulli_gaussian', 'middleton_a' or
    'alpha_stable'; the last takes `alpha` and `scale` in place of the rate and variance.
    """
    def __init__(self, impulse_rate: float = 0.03, impulse_variance: float = 50.0, background_variance: float = 0.001, seed: typing.Any = 0, burst_length: float = 1.0, model: str = 'bernoulli_gaussian', alpha: float = 1.5, scale: float = 0.1) -> None:
        ...
    def alpha(self) -> float:
        """
        The setting's present value.
        """
    def background_variance(self) -> float:
        """
        The setting's present value.
        """
    def burst_length(self) -> float:
        """
        The setting's present value.
        """
    def impulse_rate(self) -> float:
        """
        The setting's present value.
        """
    def impulse_variance(self) -> float:
        """
        The setting's present value.
        """
    def reset(self) -> None:
        """
        Start the same noise again.
        """
    def scale(self) -> float:
        """
        The setting's present value.
        """
    def set_alpha(self, alpha: float) -> None:
        """
        Change the setting from the next sample.
        """
    def set_background_variance(self, background_variance: float) -> None:
        """
        Change the setting from the next sample.
        """
    def set_burst_length(self, burst_length: float) -> None:
        """
        Change the setting from the next sample.
        """
    def set_impulse_rate(self, impulse_rate: float) -> None:
        """
        Change the setting from the next sample.
        """
    def set_impulse_variance(self, impulse_variance: float) -> None:
        """
        Change the setting from the next sample.
        """
    def set_scale(self, scale: float) -> None:
        """
        Change the setting from the next sample.
        """
class impulsive_noise_source_c(gnuradio.gr.gr_python.sync_block, gnuradio.gr.gr_python.block, gnuradio.gr.gr_python.basic_block):
    """
    Impulses over a Gaussian background. `model` is 'bernoulli_gaussian', 'middleton_a' or
    'alpha_stable'; the last takes `alpha` and `scale` in place of the rate and variance.
    """
    def __init__(self, impulse_rate: float = 0.03, impulse_variance: float = 50.0, background_variance: float = 0.001, seed: typing.Any = 0, burst_length: float = 1.0, model: str = 'bernoulli_gaussian', alpha: float = 1.5, scale: float = 0.1) -> None:
        ...
    def alpha(self) -> float:
        """
        The setting's present value.
        """
    def background_variance(self) -> float:
        """
        The setting's present value.
        """
    def burst_length(self) -> float:
        """
        The setting's present value.
        """
    def impulse_rate(self) -> float:
        """
        The setting's present value.
        """
    def impulse_variance(self) -> float:
        """
        The setting's present value.
        """
    def reset(self) -> None:
        """
        Start the same noise again.
        """
    def scale(self) -> float:
        """
        The setting's present value.
        """
    def set_alpha(self, alpha: float) -> None:
        """
        Change the setting from the next sample.
        """
    def set_background_variance(self, background_variance: float) -> None:
        """
        Change the setting from the next sample.
        """
    def set_burst_length(self, burst_length: float) -> None:
        """
        Change the setting from the next sample.
        """
    def set_impulse_rate(self, impulse_rate: float) -> None:
        """
        Change the setting from the next sample.
        """
    def set_impulse_variance(self, impulse_variance: float) -> None:
        """
        Change the setting from the next sample.
        """
    def set_scale(self, scale: float) -> None:
        """
        Change the setting from the next sample.
        """
class fir_channel_ff(gnuradio.gr.gr_python.sync_block, gnuradio.gr.gr_python.block, gnuradio.gr.gr_python.basic_block):
    """
    A multipath channel: as many samples out as in, and tags stay where they are.
    """
    def __init__(self, taps: typing.Any = (0.26, 0.93, 0.26)) -> None:
        ...
    def reset(self) -> None:
        """
        Forget past samples.
        """
    def set_taps(self, taps: typing.Any) -> None:
        """
        Change the taps, or their number, from the next output.
        """
    def taps(self) -> numpy.ndarray[typing.Any, numpy.dtype[numpy.float32]]:
        """
        The taps, newest sample first.
        """
class fir_channel_cc(gnuradio.gr.gr_python.sync_block, gnuradio.gr.gr_python.block, gnuradio.gr.gr_python.basic_block):
    """
    A multipath channel: as many samples out as in, and tags stay where they are.
    """
    def __init__(self, taps: typing.Any = (0.26, 0.93, 0.26)) -> None:
        ...
    def reset(self) -> None:
        """
        Forget past samples.
        """
    def set_taps(self, taps: typing.Any) -> None:
        """
        Change the taps, or their number, from the next output.
        """
    def taps(self) -> numpy.ndarray[typing.Any, numpy.dtype[numpy.complex64]]:
        """
        The taps, newest sample first.
        """
class iterative_equalizer_ff(symbol_block_ff):
    """
    An iterative equalizer. Out: symbols; optional error variances; optional state.
    """
    def __init__(self, frame: typing.Any = None, sps: float = 1, channel_length: float | None = None, num_inputs: float = 1, iterations: float | None = None, constellation: typing.Any = None, training_sequence: typing.Any = None, training_start_tag: str = '', adapt_after_training: bool = True) -> None:
        """
        An equalizer for fading, long and impulsive channels.
        
        Output k is an unbiased estimate of symbol k - delay(); the second output is its error variance.
        
        frame: a Frame, which says which symbols are known.
        sps: samples a symbol, 1 to 4, from before or behind a matched filter.
        channel_length: the most symbols that the response may span; None finds it.
        num_inputs: sensors, which are combined coherently; up to 16.
        iterations: passes over each stretch of symbols; None stops when a pass gains nothing.
        constellation, training_sequence: in place of a frame.
        training_start_tag: a frame starts at each such tag; if empty, at the first sample.
        adapt_after_training: whether the channel is also learnt from the data.
        """
    def channel(self) -> numpy.ndarray[typing.Any, numpy.dtype[typing.Any]]:
        """
        The response at the latest output, with a row for each of several sensors.
        
        It has sps taps a symbol, and runs from 63 symbols early to 256 late.
        """
class iterative_equalizer_cc(symbol_block_cc):
    """
    An iterative equalizer. Out: symbols; optional error variances; optional state.
    """
    def __init__(self, frame: typing.Any = None, sps: float = 1, channel_length: float | None = None, num_inputs: float = 1, iterations: float | None = None, constellation: typing.Any = None, training_sequence: typing.Any = None, training_start_tag: str = '', adapt_after_training: bool = True) -> None:
        """
        An equalizer for fading, long and impulsive channels.
        
        Output k is an unbiased estimate of symbol k - delay(); the second output is its error variance.
        
        frame: a Frame, which says which symbols are known.
        sps: samples a symbol, 1 to 4, from before or behind a matched filter.
        channel_length: the most symbols that the response may span; None finds it.
        num_inputs: sensors, which are combined coherently; up to 16.
        iterations: passes over each stretch of symbols; None stops when a pass gains nothing.
        constellation, training_sequence: in place of a frame.
        training_start_tag: a frame starts at each such tag; if empty, at the first sample.
        adapt_after_training: whether the channel is also learnt from the data.
        """
    def channel(self) -> numpy.ndarray[typing.Any, numpy.dtype[typing.Any]]:
        """
        The response at the latest output, with a row for each of several sensors.
        
        It has sps taps a symbol, and runs from 63 symbols early to 256 late.
        """
class mlse_equalizer_ff(symbol_block_ff):
    """
    A sequence detector. Out: symbols; optional soft bits; optional state.
    """
    def __init__(self, channel_length: float = 3, constellation: typing.Any = None, training_sequence: typing.Any = None, training_start_tag: str = '', adapt_after_training: bool = True, max_states: float = 256, sps: float = 1, frame: typing.Any = None) -> None:
        """
        A sequence detector that learns the channel and the noise.
        
        It takes one sample a symbol. Output k is the decision on symbol k - delay().
        
        channel_length: the taps of the channel; where they lie is found from the training.
        constellation: points, or a digital.constellation. A point's bits are its index.
        training_sequence: known symbols, at least 4 for each tap. They come out as given.
        training_start_tag: training starts at each such tag; if empty, at the first sample.
        adapt_after_training: whether the channel and the noise are followed after the training.
        max_states: the most survivors; a longer channel feeds its last taps back.
        frame: a Frame, in place of constellation and training_sequence.
        """
    def channel(self) -> numpy.ndarray[typing.Any, numpy.dtype[numpy.float32]]:
        """
        The channel's taps, earliest first; zeros before training.
        """
    def noise(self) -> dict:
        """
        What has been learnt of the noise.
        """
class mlse_equalizer_cc(symbol_block_cc):
    """
    A sequence detector. Out: symbols; optional soft bits; optional state.
    """
    def __init__(self, channel_length: float = 3, constellation: typing.Any = None, training_sequence: typing.Any = None, training_start_tag: str = '', adapt_after_training: bool = True, max_states: float = 256, sps: float = 1, frame: typing.Any = None) -> None:
        """
        A sequence detector that learns the channel and the noise.
        
        It takes one sample a symbol. Output k is the decision on symbol k - delay().
        
        channel_length: the taps of the channel; where they lie is found from the training.
        constellation: points, or a digital.constellation. A point's bits are its index.
        training_sequence: known symbols, at least 4 for each tap. They come out as given.
        training_start_tag: training starts at each such tag; if empty, at the first sample.
        adapt_after_training: whether the channel and the noise are followed after the training.
        max_states: the most survivors; a longer channel feeds its last taps back.
        frame: a Frame, in place of constellation and training_sequence.
        """
    def channel(self) -> numpy.ndarray[typing.Any, numpy.dtype[numpy.complex64]]:
        """
        The channel's taps, earliest first; zeros before training.
        """
    def noise(self) -> dict:
        """
        What has been learnt of the noise.
        """
class neural_equalizer_ff(symbol_block_ff):
    """
    An online multilayer perceptron for nonlinear channels.
    
    In: samples; optional reference symbols. Out: decided symbols; optional soft bits, ln P(1) / P(0); optional state.
    """
    def __init__(self, num_taps: float = 11, hidden_units: float = 32, loss_order: float = 1, constellation: typing.Any = None, training_sequence: typing.Any = None, training_start_tag: str = '', delay: float | None = None, sps: float = 1, loss: str = 'nce', step_size: float | None = None, adapt_after_training: bool = True, weights_file: typing.Any = '', save_file: typing.Any = '', frame: typing.Any = None) -> None:
        ...
    def load_weights(self, path: typing.Any) -> None:
        """
        Read the weights of an equalizer with the same shape, delay and constellation.
        """
    def save_weights(self, path: typing.Any = None) -> None:
        """
        Write the weights as JSON, by default to save_file.
        """
    def set_step_size(self, step_size: float | None) -> None:
        """
        Set the network's step size; None lets it fall as training goes on.
        """
    def symbols_learnt(self) -> int:
        """
        The training symbols learnt from since the link was new.
        """
class neural_equalizer_cc(symbol_block_cc):
    """
    An online multilayer perceptron for nonlinear channels.
    
    In: samples; optional reference symbols. Out: decided symbols; optional soft bits, ln P(1) / P(0); optional state.
    """
    def __init__(self, num_taps: float = 11, hidden_units: float = 32, loss_order: float = 1, constellation: typing.Any = None, training_sequence: typing.Any = None, training_start_tag: str = '', delay: float | None = None, sps: float = 1, loss: str = 'nce', step_size: float | None = None, adapt_after_training: bool = True, weights_file: typing.Any = '', save_file: typing.Any = '', frame: typing.Any = None) -> None:
        ...
    def load_weights(self, path: typing.Any) -> None:
        """
        Read the weights of an equalizer with the same shape, delay and constellation.
        """
    def save_weights(self, path: typing.Any = None) -> None:
        """
        Write the weights as JSON, by default to save_file.
        """
    def set_step_size(self, step_size: float | None) -> None:
        """
        Set the network's step size; None lets it fall as training goes on.
        """
    def symbols_learnt(self) -> int:
        """
        The training symbols learnt from since the link was new.
        """
class _sign_correlator_f:
    """
    Proposes where a sequence starts, from signs alone.
    """
    def __init__(self, sequence: typing.Any, sps: int) -> None:
        ...
    def find_peaks(self, samples: numpy.ndarray[typing.Any, numpy.dtype[numpy.float32]], count: int, is_last: bool) -> tuple[list[int], int]:
        """
        Return the peaks among the first count offsets, and where the next call must begin.
        """
class _sign_correlator_c:
    """
    Proposes where a sequence starts, from signs alone.
    """
    def __init__(self, sequence: typing.Any, sps: int) -> None:
        ...
    def find_peaks(self, samples: numpy.ndarray[typing.Any, numpy.dtype[numpy.complex64]], count: int, is_last: bool) -> tuple[list[int], int]:
        """
        Return the peaks among the first count offsets, and where the next call must begin.
        """
class impulse_suppressor_ff(delaying_block):
    """
    Repairs samples hit by impulses; it belongs ahead of the matched filter.
    Output k is input k - delay(). An optional byte output marks repaired samples.
    """
    def __init__(self) -> None:
        ...
class impulse_suppressor_cc(delaying_block):
    """
    Repairs samples hit by impulses; it belongs ahead of the matched filter.
    Output k is input k - delay(). An optional byte output marks repaired samples.
    """
    def __init__(self) -> None:
        ...
def _kernels() -> typing.Any:
    ...
def _normalising_factor(constellation: gnuradio.digital.digital_python.constellation) -> float:
    """
    What the object multiplied the points by that it was made from.
    """
def adaptive_algorithm_smee(constellation: gnuradio.digital.digital_python.constellation = None, step_size: float | None = None, kernel_size: float | None = None) -> adaptive_algorithm:
    """
    The rule for digital.linear_equalizer and digital.decision_feedback_equalizer.
    constellation is a digital.constellation (None is unit-power QPSK). Sizes that
    are left out tune themselves.
    """
def adaptive_algorithm_smzep(constellation: gnuradio.digital.digital_python.constellation = None, step_size: float | None = None, kernel_size: float | None = None) -> adaptive_algorithm:
    """
    The rule for digital.linear_equalizer and digital.decision_feedback_equalizer.
    constellation is a digital.constellation (None is unit-power QPSK). Sizes that
    are left out tune themselves.
    """
def check_frame(frame: typing.Any) -> None:
    """
    Raise ValueError for a frame that no equalizer would accept.
    """
def lms_equalizer_cc(num_taps: float = 11, sps: float = 1, constellation: typing.Any = None, training_sequence: typing.Any = (), training_start_tag: str = '', delay: float | None = None, step_size: float | None = None, adapt_after_training: bool = True, initial_taps: typing.Any = None, tracking_step_size: float | None = None, num_feedback_taps: float = 0, track_carrier: bool | None = None, window: float | None = None, frame: typing.Any = None) -> adaptive_equalizer_cc:
    """
    An adaptive equalizer with the rule in its name.
    
    Output k is computed from inputs up to sample k * sps and estimates symbol k - delay().
    It trains on a reference, else on training_sequence, else it starts blind.
    
    num_taps: forward taps, one a sample; 1 to 4096 (1024 for rmc).
    sps: samples a symbol; 1 to 64.
    constellation: points or a digital.constellation; None is [-1, 1] or unit-power QPSK.
    training_sequence: the symbols with which the stream, or each tagged burst, begins.
    training_start_tag: the key of the tags that start training; empty for the first sample.
    delay: in symbols; None centres the taps.
    step_size, kernel_size: those of the published rule; None tunes them from the signal.
    adapt_after_training: whether to go on learning from decisions.
    initial_taps: newest sample first, then the feedback taps; None for zeros.
    tracking_step_size: the step on decisions; None is a tenth of step_size.
    num_feedback_taps: taps on past decisions.
    track_carrier: for complex samples; None is on unless step_size is given.
    window: the errors in each update of smzep and smee; None is 2, and at most 64.
    frame: a Frame, in place of constellation and training_sequence.
    """
def lms_equalizer_ff(num_taps: float = 11, sps: float = 1, constellation: typing.Any = None, training_sequence: typing.Any = (), training_start_tag: str = '', delay: float | None = None, step_size: float | None = None, adapt_after_training: bool = True, initial_taps: typing.Any = None, tracking_step_size: float | None = None, num_feedback_taps: float = 0, track_carrier: bool | None = None, window: float | None = None, frame: typing.Any = None) -> adaptive_equalizer_ff:
    """
    An adaptive equalizer with the rule in its name.
    
    Output k is computed from inputs up to sample k * sps and estimates symbol k - delay().
    It trains on a reference, else on training_sequence, else it starts blind.
    
    num_taps: forward taps, one a sample; 1 to 4096 (1024 for rmc).
    sps: samples a symbol; 1 to 64.
    constellation: points or a digital.constellation; None is [-1, 1] or unit-power QPSK.
    training_sequence: the symbols with which the stream, or each tagged burst, begins.
    training_start_tag: the key of the tags that start training; empty for the first sample.
    delay: in symbols; None centres the taps.
    step_size, kernel_size: those of the published rule; None tunes them from the signal.
    adapt_after_training: whether to go on learning from decisions.
    initial_taps: newest sample first, then the feedback taps; None for zeros.
    tracking_step_size: the step on decisions; None is a tenth of step_size.
    num_feedback_taps: taps on past decisions.
    track_carrier: for complex samples; None is on unless step_size is given.
    window: the errors in each update of smzep and smee; None is 2, and at most 64.
    frame: a Frame, in place of constellation and training_sequence.
    """
def rmc_equalizer_cc(num_taps: float = 11, sps: float = 1, constellation: typing.Any = None, training_sequence: typing.Any = (), training_start_tag: str = '', delay: float | None = None, step_size: float | None = None, kernel_size: float | None = None, adapt_after_training: bool = True, initial_taps: typing.Any = None, tracking_step_size: float | None = None, num_feedback_taps: float = 0, track_carrier: bool | None = None, window: float | None = None, frame: typing.Any = None) -> adaptive_equalizer_cc:
    """
    An adaptive equalizer with the rule in its name.
    
    Output k is computed from inputs up to sample k * sps and estimates symbol k - delay().
    It trains on a reference, else on training_sequence, else it starts blind.
    
    num_taps: forward taps, one a sample; 1 to 4096 (1024 for rmc).
    sps: samples a symbol; 1 to 64.
    constellation: points or a digital.constellation; None is [-1, 1] or unit-power QPSK.
    training_sequence: the symbols with which the stream, or each tagged burst, begins.
    training_start_tag: the key of the tags that start training; empty for the first sample.
    delay: in symbols; None centres the taps.
    step_size, kernel_size: those of the published rule; None tunes them from the signal.
    adapt_after_training: whether to go on learning from decisions.
    initial_taps: newest sample first, then the feedback taps; None for zeros.
    tracking_step_size: the step on decisions; None is a tenth of step_size.
    num_feedback_taps: taps on past decisions.
    track_carrier: for complex samples; None is on unless step_size is given.
    window: the errors in each update of smzep and smee; None is 2, and at most 64.
    frame: a Frame, in place of constellation and training_sequence.
    """
def rmc_equalizer_ff(num_taps: float = 11, sps: float = 1, constellation: typing.Any = None, training_sequence: typing.Any = (), training_start_tag: str = '', delay: float | None = None, step_size: float | None = None, kernel_size: float | None = None, adapt_after_training: bool = True, initial_taps: typing.Any = None, tracking_step_size: float | None = None, num_feedback_taps: float = 0, track_carrier: bool | None = None, window: float | None = None, frame: typing.Any = None) -> adaptive_equalizer_ff:
    """
    An adaptive equalizer with the rule in its name.
    
    Output k is computed from inputs up to sample k * sps and estimates symbol k - delay().
    It trains on a reference, else on training_sequence, else it starts blind.
    
    num_taps: forward taps, one a sample; 1 to 4096 (1024 for rmc).
    sps: samples a symbol; 1 to 64.
    constellation: points or a digital.constellation; None is [-1, 1] or unit-power QPSK.
    training_sequence: the symbols with which the stream, or each tagged burst, begins.
    training_start_tag: the key of the tags that start training; empty for the first sample.
    delay: in symbols; None centres the taps.
    step_size, kernel_size: those of the published rule; None tunes them from the signal.
    adapt_after_training: whether to go on learning from decisions.
    initial_taps: newest sample first, then the feedback taps; None for zeros.
    tracking_step_size: the step on decisions; None is a tenth of step_size.
    num_feedback_taps: taps on past decisions.
    track_carrier: for complex samples; None is on unless step_size is given.
    window: the errors in each update of smzep and smee; None is 2, and at most 64.
    frame: a Frame, in place of constellation and training_sequence.
    """
def simd_targets() -> list[str]:
    """
    The instruction sets that this build and this CPU share, best first.
    """
def smee_equalizer_cc(num_taps: float = 11, sps: float = 1, constellation: typing.Any = None, training_sequence: typing.Any = (), training_start_tag: str = '', delay: float | None = None, step_size: float | None = None, kernel_size: float | None = None, adapt_after_training: bool = True, initial_taps: typing.Any = None, tracking_step_size: float | None = None, num_feedback_taps: float = 0, track_carrier: bool | None = None, window: float | None = None, frame: typing.Any = None) -> adaptive_equalizer_cc:
    """
    An adaptive equalizer with the rule in its name.
    
    Output k is computed from inputs up to sample k * sps and estimates symbol k - delay().
    It trains on a reference, else on training_sequence, else it starts blind.
    
    num_taps: forward taps, one a sample; 1 to 4096 (1024 for rmc).
    sps: samples a symbol; 1 to 64.
    constellation: points or a digital.constellation; None is [-1, 1] or unit-power QPSK.
    training_sequence: the symbols with which the stream, or each tagged burst, begins.
    training_start_tag: the key of the tags that start training; empty for the first sample.
    delay: in symbols; None centres the taps.
    step_size, kernel_size: those of the published rule; None tunes them from the signal.
    adapt_after_training: whether to go on learning from decisions.
    initial_taps: newest sample first, then the feedback taps; None for zeros.
    tracking_step_size: the step on decisions; None is a tenth of step_size.
    num_feedback_taps: taps on past decisions.
    track_carrier: for complex samples; None is on unless step_size is given.
    window: the errors in each update of smzep and smee; None is 2, and at most 64.
    frame: a Frame, in place of constellation and training_sequence.
    """
def smee_equalizer_ff(num_taps: float = 11, sps: float = 1, constellation: typing.Any = None, training_sequence: typing.Any = (), training_start_tag: str = '', delay: float | None = None, step_size: float | None = None, kernel_size: float | None = None, adapt_after_training: bool = True, initial_taps: typing.Any = None, tracking_step_size: float | None = None, num_feedback_taps: float = 0, track_carrier: bool | None = None, window: float | None = None, frame: typing.Any = None) -> adaptive_equalizer_ff:
    """
    An adaptive equalizer with the rule in its name.
    
    Output k is computed from inputs up to sample k * sps and estimates symbol k - delay().
    It trains on a reference, else on training_sequence, else it starts blind.
    
    num_taps: forward taps, one a sample; 1 to 4096 (1024 for rmc).
    sps: samples a symbol; 1 to 64.
    constellation: points or a digital.constellation; None is [-1, 1] or unit-power QPSK.
    training_sequence: the symbols with which the stream, or each tagged burst, begins.
    training_start_tag: the key of the tags that start training; empty for the first sample.
    delay: in symbols; None centres the taps.
    step_size, kernel_size: those of the published rule; None tunes them from the signal.
    adapt_after_training: whether to go on learning from decisions.
    initial_taps: newest sample first, then the feedback taps; None for zeros.
    tracking_step_size: the step on decisions; None is a tenth of step_size.
    num_feedback_taps: taps on past decisions.
    track_carrier: for complex samples; None is on unless step_size is given.
    window: the errors in each update of smzep and smee; None is 2, and at most 64.
    frame: a Frame, in place of constellation and training_sequence.
    """
def smzep_equalizer_cc(num_taps: float = 11, sps: float = 1, constellation: typing.Any = None, training_sequence: typing.Any = (), training_start_tag: str = '', delay: float | None = None, step_size: float | None = None, kernel_size: float | None = None, adapt_after_training: bool = True, initial_taps: typing.Any = None, tracking_step_size: float | None = None, num_feedback_taps: float = 0, track_carrier: bool | None = None, window: float | None = None, frame: typing.Any = None) -> adaptive_equalizer_cc:
    """
    An adaptive equalizer with the rule in its name.
    
    Output k is computed from inputs up to sample k * sps and estimates symbol k - delay().
    It trains on a reference, else on training_sequence, else it starts blind.
    
    num_taps: forward taps, one a sample; 1 to 4096 (1024 for rmc).
    sps: samples a symbol; 1 to 64.
    constellation: points or a digital.constellation; None is [-1, 1] or unit-power QPSK.
    training_sequence: the symbols with which the stream, or each tagged burst, begins.
    training_start_tag: the key of the tags that start training; empty for the first sample.
    delay: in symbols; None centres the taps.
    step_size, kernel_size: those of the published rule; None tunes them from the signal.
    adapt_after_training: whether to go on learning from decisions.
    initial_taps: newest sample first, then the feedback taps; None for zeros.
    tracking_step_size: the step on decisions; None is a tenth of step_size.
    num_feedback_taps: taps on past decisions.
    track_carrier: for complex samples; None is on unless step_size is given.
    window: the errors in each update of smzep and smee; None is 2, and at most 64.
    frame: a Frame, in place of constellation and training_sequence.
    """
def smzep_equalizer_ff(num_taps: float = 11, sps: float = 1, constellation: typing.Any = None, training_sequence: typing.Any = (), training_start_tag: str = '', delay: float | None = None, step_size: float | None = None, kernel_size: float | None = None, adapt_after_training: bool = True, initial_taps: typing.Any = None, tracking_step_size: float | None = None, num_feedback_taps: float = 0, track_carrier: bool | None = None, window: float | None = None, frame: typing.Any = None) -> adaptive_equalizer_ff:
    """
    An adaptive equalizer with the rule in its name.
    
    Output k is computed from inputs up to sample k * sps and estimates symbol k - delay().
    It trains on a reference, else on training_sequence, else it starts blind.
    
    num_taps: forward taps, one a sample; 1 to 4096 (1024 for rmc).
    sps: samples a symbol; 1 to 64.
    constellation: points or a digital.constellation; None is [-1, 1] or unit-power QPSK.
    training_sequence: the symbols with which the stream, or each tagged burst, begins.
    training_start_tag: the key of the tags that start training; empty for the first sample.
    delay: in symbols; None centres the taps.
    step_size, kernel_size: those of the published rule; None tunes them from the signal.
    adapt_after_training: whether to go on learning from decisions.
    initial_taps: newest sample first, then the feedback taps; None for zeros.
    tracking_step_size: the step on decisions; None is a tenth of step_size.
    num_feedback_taps: taps on past decisions.
    track_carrier: for complex samples; None is on unless step_size is given.
    window: the errors in each update of smzep and smee; None is 2, and at most 64.
    frame: a Frame, in place of constellation and training_sequence.
    """
def soft_demapper_cb(frame: typing.Any = None, constellation: typing.Any = None, training_sequence: typing.Any = None, training_start_tag: str = '', form: str = 'signed', length_tag: str = 'packet_len', delay: float | None = None) -> soft_demapper_c:
    """
    Soft bits of a frame's data, from equalized symbols.
    
    In: symbols; optional variance of each. Without it, the level and the noise are learnt.
    frame, constellation, training_sequence, training_start_tag: as the equalizer has them.
    form: for floats 'nats' or 'fec' (scaled for gr-fec); for bytes 'signed' or 'hard'.
    length_tag: the key of the tags that give the lengths of packets, in and out.
    delay: without a start tag, the symbols ahead of the frame; None finds the preamble.
    """
def soft_demapper_cf(frame: typing.Any = None, constellation: typing.Any = None, training_sequence: typing.Any = None, training_start_tag: str = '', form: str = 'nats', length_tag: str = 'packet_len', delay: float | None = None) -> soft_demapper_c:
    """
    Soft bits of a frame's data, from equalized symbols.
    
    In: symbols; optional variance of each. Without it, the level and the noise are learnt.
    frame, constellation, training_sequence, training_start_tag: as the equalizer has them.
    form: for floats 'nats' or 'fec' (scaled for gr-fec); for bytes 'signed' or 'hard'.
    length_tag: the key of the tags that give the lengths of packets, in and out.
    delay: without a start tag, the symbols ahead of the frame; None finds the preamble.
    """
def soft_demapper_fb(frame: typing.Any = None, constellation: typing.Any = None, training_sequence: typing.Any = None, training_start_tag: str = '', form: str = 'signed', length_tag: str = 'packet_len', delay: float | None = None) -> soft_demapper_f:
    """
    Soft bits of a frame's data, from equalized symbols.
    
    In: symbols; optional variance of each. Without it, the level and the noise are learnt.
    frame, constellation, training_sequence, training_start_tag: as the equalizer has them.
    form: for floats 'nats' or 'fec' (scaled for gr-fec); for bytes 'signed' or 'hard'.
    length_tag: the key of the tags that give the lengths of packets, in and out.
    delay: without a start tag, the symbols ahead of the frame; None finds the preamble.
    """
def soft_demapper_ff(frame: typing.Any = None, constellation: typing.Any = None, training_sequence: typing.Any = None, training_start_tag: str = '', form: str = 'nats', length_tag: str = 'packet_len', delay: float | None = None) -> soft_demapper_f:
    """
    Soft bits of a frame's data, from equalized symbols.
    
    In: symbols; optional variance of each. Without it, the level and the noise are learnt.
    frame, constellation, training_sequence, training_start_tag: as the equalizer has them.
    form: for floats 'nats' or 'fec' (scaled for gr-fec); for bytes 'signed' or 'hard'.
    length_tag: the key of the tags that give the lengths of packets, in and out.
    delay: without a start tag, the symbols ahead of the frame; None finds the preamble.
    """
def use_simd_target(name: str = '') -> None:
    """
    Make every kernel use one of simd_targets(), or the best if the name is empty.
    """

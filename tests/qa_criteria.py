"""The criteria against their definitions, and each published update as its criterion's gradient."""

import numpy as np
import pytest
from gnuradio import adapteq
from gnuradio.adapteq import criteria
from numpy.testing import assert_allclose
from scipy import stats

SIGMA, STEP = 0.8, 0.02
ERRORS = np.random.default_rng(0).normal(size=(3, 7))


def test_density_is_a_mean_of_normal_densities():
    points = np.linspace(-2, 2, 9)
    expected = stats.norm.pdf(points[:, None], ERRORS[:, None, :], SIGMA).mean(axis=-1)
    assert_allclose(criteria.error_density(points, ERRORS, SIGMA), expected)
    assert_allclose(criteria.zero_error_probability(ERRORS, SIGMA), expected[:, 4])


def test_information_potential_is_the_integral_of_the_squared_density():
    points, spacing = np.linspace(-10, 10, 401, retstep=True)
    density = criteria.error_density(points, ERRORS, SIGMA / np.sqrt(2))
    assert_allclose(criteria.information_potential(ERRORS, SIGMA), spacing * np.sum(density**2, -1))


def test_two_errors_give_equations_8_and_9():
    kernel = stats.norm(scale=SIGMA).pdf
    assert_allclose(criteria.information_potential([1, -0.5], SIGMA), (kernel(1.5) + kernel(0)) / 2)
    assert_allclose(
        criteria.zero_error_probability([1, -0.5], SIGMA), (kernel(1) + kernel(0.5)) / 2
    )


def test_an_impulse_has_no_modified_error():
    expected = [-stats.norm.pdf(1, scale=SIGMA), 0]
    assert_allclose(criteria.modified_error([-1, 1e200], SIGMA), expected)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="kernel_size"):
        criteria.zero_error_probability([1], 0)
    with pytest.raises(ValueError, match="errors"):
        criteria.information_potential([], SIGMA)


@pytest.mark.parametrize("directions", [[1], [1, 1j]], ids=["real", "complex"])
@pytest.mark.parametrize(
    ("rule", "window", "criterion", "constant"),
    [
        ("lms", 1, lambda errors, _: -(abs(errors[0]) ** 2), 1),
        *[("smzep", n, criteria.zero_error_probability, 1) for n in (2, 3, 20)],
        *[("smee", n, criteria.information_potential, 2) for n in (2, 3, 20)],
    ],
)
def test_each_update_is_the_gradient_of_its_criterion(
    directions, rule, window, criterion, constant
):
    """The errors are the stored ones, and each moves with the taps as -X."""
    rng, num_taps, length = np.random.default_rng(window), 4, 45
    x, reference = rng.normal(scale=0.7, size=(2, length, len(directions))) @ directions
    kernel = {} if rule == "lms" else {"kernel_size": SIGMA, "window": window}
    equalizer = adapteq.Equalizer(
        rule, x.dtype, num_taps=num_taps, delay=0, step_size=STEP, **kernel
    )
    outputs = equalizer.process_all(x, reference, outputs=["error", "taps"])
    update = equalizer.taps() - outputs["taps"][-1]

    errors = outputs["error"][-window:]
    inputs = np.lib.stride_tricks.sliding_window_view(x, num_taps)[-window:, ::-1]
    gradient = sum(
        change * (criterion(errors - moved, SIGMA) - criterion(errors + moved, SIGMA)) / 2e-6
        for direction in directions
        for change in direction * np.eye(num_taps)
        for moved in [1e-6 * inputs @ change]
    )
    assert abs(gradient).max() > 1e-3
    assert_allclose(update, constant * STEP * gradient, rtol=1e-3, atol=5e-8)

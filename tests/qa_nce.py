"""The extended cross-entropy against the paper's equations, integration and exact arithmetic."""

import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from gnuradio.adapteq import nce
from numpy.testing import assert_allclose
from scipy import integrate, special

T, Y = np.meshgrid(np.linspace(0, 1, 11), np.linspace(0.02, 0.98, 13))
ORDERS = [1, 2, 3, 4, 7, nce.MAX_ORDER]


def exact_antiderivative(t, y, n):
    t, y = Decimal(t), Decimal(y)
    value = (t - 1) ** n * (1 - y).ln() - (t**n * y.ln() if t else 0)
    for j in range(1, n):
        powers = (
            math.comb(n, k) * (-1) ** k * (t ** (n - k) if k < n else 1)
            for k in range(j + 1, n + 1)
        )
        value += y**j / j * sum(powers)
    return value


def test_order_1_is_equation_7():
    for t in (0, 1):
        assert_allclose(nce.error(t, Y), -t * np.log(Y) - (1 - t) * np.log(1 - Y), rtol=1e-12)


def test_order_2_is_equation_9():
    bracket = Y + (T - 1) ** 2 * np.log(1 - Y) - T**2 * np.log(Y)
    assert_allclose(nce.error(T, Y, order=2), (2 * T - 1) ** 3 * bracket, atol=1e-13)


def test_order_4_is_equation_10():
    log = np.log(1 - Y)
    bracket = (
        (log + Y + Y**2 / 2 + Y**3 / 3)
        - 4 * T * (log + Y + Y**2 / 2)
        + 6 * T**2 * (log + Y)
        - 4 * T**3 * log
        - T**4 * (np.log(Y) - log)
    )
    assert_allclose(nce.error(T, Y, order=4), (2 * T - 1) ** 5 * bracket, atol=1e-13)


@pytest.mark.parametrize(
    ("order", "error", "literal", "ours"),
    [
        (2, 1.503972804, -6.711184892e-4, 0.1778412407),
        (4, 1.977972804, -1.526705658e-6, 0.02708541612),
    ],
)
def test_reference_values(order, error, literal, ours):
    assert nce.error(1, 0.3, order=order) == pytest.approx(error, rel=1e-9)
    assert_allclose(nce.divergence(0.8, 0.9, order=order, literal=True), literal, rtol=1e-9)
    assert nce.divergence(0.8, 0.3, order=order) == pytest.approx(ours, rel=1e-9)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("t", [0, 0.2, 0.9, 1])
def test_error_gradient_and_delta_agree_with_integration(t, order):
    def integrand(y):
        return -((2 * t - 1) ** (order + 1)) * (t - y) ** order / (y * (1 - y))

    rise = nce.error(t, 0.95, order) - nce.error(t, 0.1, order)
    assert rise == pytest.approx(integrate.quad(integrand, 0.1, 0.95)[0], rel=1e-7, abs=1e-14)
    assert_allclose(nce.gradient(t, Y, order), integrand(Y), rtol=1e-12)
    assert_allclose(nce.output_delta(t, Y, order), -integrand(Y) * Y * (1 - Y), rtol=1e-12)


@pytest.mark.parametrize("order", [1, 2, 4, nce.MAX_ORDER])
def test_digits_survive_near_0_near_1_and_near_the_target(order):
    values = [1e-12, 1e-5, 0.1, 0.3, 0.3 + 1e-9, 0.56, 1 - 1e-5, 1 - 1e-12]
    with localcontext() as context:
        context.prec = 260
        for y in values:
            exact = (-1) ** (order + 1) * exact_antiderivative(0, y, order)
            assert_allclose(nce.error(0, y, order), float(exact), rtol=1e-11)
            for p in values:
                exact = exact_antiderivative(p, y, order) - exact_antiderivative(p, p, order)
                assert_allclose(nce.divergence(p, y, order), abs(float(exact)), rtol=1e-10)


@pytest.mark.parametrize("order", ORDERS)
def test_limits_at_the_corners(order):
    assert nce.error(0, 0, order) == 0
    assert nce.error(1, 1, order) == pytest.approx(sum(1 / j for j in range(1, order)))
    assert nce.error(1, 0, order) == nce.error(0, 1, order) == np.inf
    assert nce.error(0.5, 0, order) == 0
    assert list(nce.divergence([0, 1, 0.3, 0.3], [0, 1, 0, 1], order)) == [0, 0, np.inf, np.inf]
    right = 1 if order == 1 else 0
    assert list(nce.gradient([0, 1, 0, 1], [0, 1, 1, 0], order)) == [right, -right, np.inf, -np.inf]
    assert list(nce.output_delta([0, 1], [1, 0], order)) == [-1, 1]


def test_entropies_match_scipy():
    assert_allclose(nce.entropy(T), special.entr(T) + special.entr(1 - T), atol=1e-15)
    relative = special.rel_entr(T, Y) + special.rel_entr(1 - T, 1 - Y)
    assert_allclose(nce.relative_entropy(T, Y), relative, atol=1e-14)
    assert_allclose(nce.cross_entropy(T, Y), nce.entropy(T) + relative, atol=1e-14)
    assert_allclose(nce.entropy(1e-20), 1e-20 * (1 + 20 * math.log(10)), rtol=1e-12)


@pytest.mark.parametrize("order", [2, 4])
def test_only_the_literal_divergence_goes_negative(order):
    assert nce.divergence(T, Y, order, literal=True).min() < 0
    assert nce.divergence(T, Y, order)[T != Y].min() > 0


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ((1.5, 0.5), "t"),
        ((1, [0.5, np.nan]), "y"),
        ((1, 0.5, 0), "order"),
        ((1, 0.5, 2.5), "order"),
    ],
)
def test_bad_arguments_are_named(arguments, name):
    with pytest.raises(ValueError, match=f"^{name} "):
        nce.error(*arguments)

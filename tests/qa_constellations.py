"""Named constellations, against GNU Radio's own."""

import numpy as np
import pytest
from gnuradio import adapteq, blocks, digital, dtv, gr
from gnuradio.adapteq import constellations


def unit(points):
    return points / np.sqrt(np.mean(np.abs(points) ** 2))


@pytest.mark.parametrize(
    ("name", "stock"),
    [
        ("BPSK", digital.constellation_bpsk()),
        ("qpsk", digital.constellation_qpsk()),
        ("8-PSK", digital.constellation_8psk()),
        ("16qam", digital.constellation_16qam()),
        ("16psk", digital.psk_constellation(16, digital.mod_codes.GRAY_CODE, False)),
        ("64qam", digital.qam_constellation(64, False, digital.mod_codes.GRAY_CODE)),
        ("256qam", digital.qam_constellation(256, False, digital.mod_codes.GRAY_CODE)),
    ],
)
def test_names_have_gnu_radios_order(name, stock):
    np.testing.assert_allclose(adapteq.constellation(name), unit(stock.points()), atol=1e-6)


@pytest.mark.parametrize(("size", "kind"), [(16, dtv.MOD_16APSK), (32, dtv.MOD_32APSK)])
def test_apsk_is_that_of_dvb_s2(size, kind):
    modulator = dtv.dvbs2_modulator_bc(dtv.FECFRAME_NORMAL, dtv.C3_4, kind, dtv.INTERPOLATION_OFF)
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(blocks.vector_source_b(list(range(size)) * 10), modulator, sink)
    graph.run()
    points = np.array(sink.data()[:size])
    np.testing.assert_allclose(adapteq.constellation(f"{size}apsk"), unit(points), atol=1e-6)


def test_an_objects_points_come_in_the_order_of_their_bits():
    stock = digital.constellation_calcdist([-1 - 1j, -1 + 1j, 1 + 1j, 1 - 1j], [0, 1, 3, 2], 4, 1)
    signs = np.sign(constellations.points_of(stock.base()).view(float)).reshape(4, 2)
    np.testing.assert_array_equal(signs, [[-1, -1], [-1, 1], [1, -1], [1, 1]])


def test_an_unknown_name_is_answered_with_the_known_ones():
    with pytest.raises(ValueError, match="constellation is '17qam', but must be one of bpsk"):
        adapteq.Equalizer(constellation="17qam")

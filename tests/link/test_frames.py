from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from rlrobot.link.frames import FrameReader, frame
from rlrobot.link.messages import Drive, pack, unpack

seeded = settings(derandomize=True, deadline=None, max_examples=60)
payloads = st.binary(min_size=1, max_size=58)


def test_a_frame_has_the_catalogued_crc():
    assert frame(b"123456789") == b"\x00\x0c123456789\x29\xb1\x00"


@seeded
@given(st.binary(max_size=200), st.lists(payloads, max_size=4), st.lists(st.integers(0, 400)))
def test_frames_survive_junk_before_them_and_any_cuts(junk, sent, cuts):
    stream = junk + b"".join(map(frame, sent))
    reader = FrameReader()
    pieces = pairwise([0, *sorted(cuts), len(stream) + 400])
    assert [payload for a, b in pieces for payload in reader.feed(stream[a:b])] == sent


def test_no_flipped_dropped_or_doubled_byte_changes_a_message():
    message = Drive(0x1200, -240)
    sound = frame(pack(message))
    for at in range(1, len(sound) - 1):
        flips = [bytes([sound[at] ^ 1 << bit]) for bit in range(8)]
        for damage in [b"", sound[at : at + 1] * 2, *flips]:
            received = FrameReader().feed(sound[:at] + damage + sound[at + 1 :] + sound)
            assert [m for payload in received if (m := unpack(payload, [Drive]))] == [message]


def test_endless_junk_is_one_bad_frame():
    reader = FrameReader()
    for _ in range(100):
        assert reader.feed(b"x" * 1000) == []
    assert reader.feed(frame(b"ok")) == [b"ok"]
    assert reader.bad_frames == 1

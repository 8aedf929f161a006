import pytest

from rlrobot.shell import command_line


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\carts\policy.npz", r"C:\carts\policy.npz"),
        ("my cart.toml", '"my cart.toml"'),
        ("emu://?rig=ini&knock_s=1", '"emu://?rig=ini&knock_s=1"'),
        ("alpha=0.1,0.5", '"alpha=0.1,0.5"'),
        ("rig={cart={travel_m=1}}", '"rig={cart={travel_m=1}}"'),
        ("it's", '"it\'s"'),
        ('name="a & b"', '"name=""a & b"""'),
        ("my runs\\", r'"my runs\\"'),
        ("", '""'),
    ],
)
def test_windows_gets_double_quotes_around_all_that_its_shells_would_read(
    monkeypatch, word, quoted
):
    with monkeypatch.context() as patched:
        patched.setattr("sys.platform", "win32")
        line = command_line(["rlrobot", word])
    assert line == f"rlrobot {quoted}"

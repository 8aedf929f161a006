import pytest

import rlrobot


@pytest.fixture(scope="session")
def swing_up_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "swing-up.npz"
    rlrobot.train("swing-up", out=path)
    return path

import math

import gymnasium
import numpy as np
import pytest
from PIL import Image, ImageColor

import rlrobot.gym
from rlrobot.plots.canvas import save_picture
from rlrobot.plots.raster import render
from rlrobot.plots.scene import ACCENT, INK, Box, Circle, Line, Scene, Text, View

SQUARE = View(-1, 1, -1, 1)


def middle_of(colour, pixels):
    """As a row and a column."""
    return np.argwhere((np.asarray(pixels) == ImageColor.getrgb(colour)).all(axis=2)).mean(axis=0)


@pytest.mark.parametrize(
    ("shape", "area"),
    [
        (Circle((0.2, 0.5), 0.3, "black"), math.pi * 0.3**2),
        (Box((0.2, 0.5), 0.513, 0.3, "black"), 0.513 * 0.3),
        (Line([(-0.2, 0.2), (0.6, 0.8)], 0.1, "black"), 0.1 + math.pi * 0.05**2),
    ],
)
def test_a_shape_covers_its_area_in_its_place_with_soft_edges(shape, area):
    image = render(Scene([shape], SQUARE), (400, 400))
    ink = 1 - np.asarray(image.convert("L")) / 255
    assert ink.sum() / 200**2 == pytest.approx(area, rel=0.02)
    assert middle_of("black", image) == pytest.approx([99.5, 239.5], abs=0.6)
    assert ((ink > 0.1) & (ink < 0.9)).any()


def test_shapes_are_cut_off_at_the_edge_of_the_view():
    shapes = [Circle((9, 9), 1), Box((-1000, 0), 2000, 2000, "black")]
    pixels = np.asarray(render(Scene(shapes, SQUARE), (100, 100)))
    assert (pixels[:, :50].max(), pixels[:, 50:].min()) == (0, 255)


def test_a_gif_has_the_colours_that_only_one_frame_has(tmp_path):
    scenes = [Scene([Text((0, 0), str(frame), 0.2)], SQUARE) for frame in range(4)]
    save_picture([*scenes, Scene([Circle((0, 0), 0.5, "#00ff00")], SQUARE)], tmp_path / "a.gif", "")
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.n_frames, gif.info["duration"]) == (5, 40)
        gif.seek(4)
        last = gif.convert("RGB")
    assert (last.getpixel((200, 200)), last.getpixel((0, 0))) == ((0, 255, 0), (255, 255, 255))


@pytest.mark.parametrize("env_id", rlrobot.gym.IDS.values())
def test_an_environment_renders_each_step(env_id):
    env = gymnasium.make(env_id, render_mode="rgb_array_list")
    env.reset(seed=0)
    env.step(0)
    first, second = env.render()
    assert (first.dtype, first.shape) == (np.uint8, second.shape)
    assert (first[50:] != second[50:]).any()  # Below the clock.
    assert env.metadata["render_fps"] == pytest.approx(1 / env.unwrapped.task.period_s)


def test_a_cart_pushed_right_is_drawn_to_the_right_with_its_pole_falling_left():
    env = gymnasium.make("rlrobot/Classic-v0", render_mode="rgb_array")
    env.reset(seed=0)
    while not env.step(1)[2]:
        pass
    frame = env.render()[40:]
    cart, pole = middle_of(INK, frame), middle_of(ACCENT, frame)
    assert cart[1] > frame.shape[1] / 2 + 5
    assert (pole < cart - 5).all()


def test_an_unknown_render_mode_is_refused():
    with pytest.raises(rlrobot.BadInput, match="rgb_array"):
        rlrobot.gym.RobotEnv("classic", render_mode="ansi")


@pytest.mark.parametrize("env_id", ["rlrobot/SwingUp-v0", "rlrobot/Classic-v0"])
def test_features_give_the_units_of_the_observation(env_id):
    env = gymnasium.make(env_id)
    units = [feature.unit for feature in env.unwrapped.task.features]
    assert units[:4] == ["m", "m/s", "rad", "rad/s"]
    start_rad = math.pi if "Swing" in env_id else 0
    assert abs(env.reset(seed=0)[0][2]) == pytest.approx(start_rad, abs=0.3)


def test_a_walker_observes_its_legs_alone():
    env = gymnasium.make("rlrobot/Walk-v0")
    names = [feature.name for feature in env.unwrapped.task.features]
    assert names == ["stance_rad", "swing_rad", "stance_rate_rad_s", "swing_rate_rad_s"]
    assert env.reset(seed=0)[0].shape == env.step(0)[0].shape == env.observation_space.shape == (4,)

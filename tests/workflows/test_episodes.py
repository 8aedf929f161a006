import signal

import numpy as np
import pandas as pd

import rlrobot


def test_every_episode_is_kept():
    result = rlrobot.train("world", map="S..G", algo="q-learning", epsilon=0, episodes=40)
    episodes = result.episodes
    assert episodes.episode.tolist() == list(range(1, 41))
    assert episodes.total_steps.tolist() == episodes.steps.cumsum().tolist()
    assert episodes.steps.sum() == result.steps == -episodes.reward.sum()
    assert episodes.success.all()
    assert episodes.steps.iloc[0] > episodes.steps.min() == 3


def test_a_long_run_is_thinned_evenly(monkeypatch):
    whole = rlrobot.train("classic", steps=30_000).episodes
    monkeypatch.setattr("rlrobot.training.history.MAX_EPISODES", len(whole) // 5)
    thinned = rlrobot.train("classic", steps=30_000).episodes
    assert thinned.equals(whole[7::8].reset_index(drop=True))


def test_a_resumed_run_has_the_episodes_and_checkpoints_of_an_unbroken_one():
    class PressesCtrlC(rlrobot.Monitor):
        def progress(self, done, total, status):
            if status.startswith("learning") and done > total / 200:
                signal.raise_signal(signal.SIGINT)

    broken = rlrobot.train("classic", steps=100_000, monitor=PressesCtrlC())
    resumed = rlrobot.train("classic", resume=broken.policy)
    whole = rlrobot.train("classic", steps=100_000)
    assert pd.concat([broken.episodes, resumed.episodes], ignore_index=True).equals(whole.episodes)
    assert resumed.policy.training.curve == whole.policy.training.curve


def test_the_default_curve_shows_the_learning(policy_file):
    steps, standing = rlrobot.show(policy_file).axes[0].lines[0].get_data()
    assert standing[0] < 0.1 < 0.4 < standing[-1]
    assert np.log10(steps[-1] / steps[0]).round() == 3

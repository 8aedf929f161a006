import shlex

import numpy as np
import pytest

import rlrobot

CLIFF = {"alpha": 0.5, "epsilon": 0.1, "episodes": 300, "seeds": 10}


def test_the_metric_decides_the_order():
    def best(rank_by):
        result = rlrobot.compare("cliff", ["sarsa", "q-learning"], rank_by=rank_by, **CLIFF)
        return result.standings[0].name, result.best_policy.training.settings["algo"]

    assert best(None) == best("min:mean_steps") == best("policy_loss") == ("q-learning",) * 2
    assert best("training_reward") == ("sarsa",) * 2


def test_curves_are_the_means_of_what_train_gives_and_outlast_the_call(tmp_path, monkeypatch):
    monkeypatch.setattr("rlrobot.comparison.report.report_of", lambda _: "")
    runs = [rlrobot.train("grid4x3", episodes=20, seed=seed).episodes for seed in range(3)]
    for reused in (0, 3):
        result = rlrobot.compare("grid4x3", "td-lambda", episodes=20, seeds=3, out=tmp_path)
        episodes, rewards = result.plot("training_reward", "episodes").axes[0].lines[0].get_data()
        assert (result.reused, episodes.tolist()) == (reused, list(range(1, 21)))
        assert rewards == pytest.approx(np.mean([run.reward for run in runs], axis=0))
        assert result.table().training_reward.item() == pytest.approx(rewards.mean())


def test_a_learner_without_the_swept_setting_is_a_level_line():
    grid = {"algo": ["sarsa", "td-lambda"], "lambda": [0.9, 0]}
    result = rlrobot.compare("grid4x3", grid=grid, episodes=10, seeds=2)
    sarsa, traces = result.plot("rms_error", "lambda").axes[0].lines
    assert traces.get_xdata().tolist() == [0, 0.9]
    assert sarsa.get_ydata()[0] == sarsa.get_ydata()[1] != traces.get_ydata()[1]


def test_prediction_with_no_model_is_ranked_against_sampled_returns():
    settings = {"policy": "random", "steps": 1500, "seeds": 1, "jobs": 1}
    result = rlrobot.compare("gym:Blackjack-v1", "td0", grid={"alpha": [0, 0.2]}, **settings)
    assert (result.metric, result.standings[0].name) == ("return_error", "td0, alpha=0.2")


def test_the_command_line_ranks_and_plots_and_its_command_does_so_again(cli):
    options = "--grid alpha=0,0.5 --set episodes=5 --seeds 2 --rank-by rms_error"
    command = f"compare grid4x3 {options} --plot training_reward --against alpha --json"
    again = cli(*command.split()).json["command"]
    assert again.endswith("--rank-by rms_error --plot training_reward --against alpha")
    assert "RMS error" in cli(*shlex.split(again)[1:]).out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rank_by": "mean_steps"}, "min:mean_steps or max:mean_steps"),
        ({"rank_by": "rms_eror"}, "min:rms_eror"),
        ({"rank_by": "mean_error"}, "no metric 'mean_error'"),
        ({"plot": "policy_loss"}, "only once a run is over"),
        ({"plot": "rms_error", "against": "alpha"}, "Cannot plot against 'alpha'"),
        ({"against": "episodes"}, "needs a metric"),
    ],
)
def test_a_metric_that_cannot_be_used_is_refused(options, cause):
    with pytest.raises(rlrobot.BadInput, match=cause):
        rlrobot.compare("grid4x3", "sarsa", episodes=2, seeds=1, **options)

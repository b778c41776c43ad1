"""The constants of `adaptive`. `match-tui reproduce ablation` shows what changing each one does."""

from dataclasses import dataclass

from match_tui.core.arrays import Floats


@dataclass(frozen=True)
class Constants:
    """Gains and costs are in units of the range of returns."""

    allowance: float = 0.04  # what each episode adds to the budget
    prior_deviation: float = 0.6  # of the gain from a plan that hasn't been tried
    vote_weight: float = 0.4  # the gain expected from a teammate that wins every vote
    return_noise: float = 0.1  # the deviation of a return, until returns show it
    practice_episodes: float = 8.0  # the most real episodes that practice counts as, for a plan
    noise_chance: float = 0.2  # a teammate is tried once its chance of being random is below this
    patience: float = 0.7  # how far a team may fall behind self-play, in deviations
    warm_up: float = 25.0  # the fewest steps on which a team judges a leader, or silence
    prior_votes: float = 3.0  # neutral votes that each arm starts with
    fading: float = 0.025  # the share of the old votes, replies or returns that a new one replaces
    situation_votes: float = 20.0  # neutral votes for each feature of the situation
    outlier: float = 30.0  # a loss of more than so many typical advantages counts in full
    trend_ratio: float = 10.0  # the ratio of variances at which critic and trend weigh the same

    def budget(self, episodes: Floats) -> Floats:
        """The most that advice may have cost by the end of the episode that follows so many."""
        return 1 + self.allowance * (episodes + 1)

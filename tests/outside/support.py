import gymnasium

from match_tui import Team, evaluate


class Remembers(gymnasium.ObservationWrapper):
    def __init__(self, name):
        super().__init__(gymnasium.make(name))
        self.seen = []

    def observation(self, observation):
        self.seen.append(observation)
        return observation


def play(name, policy, steps=5):
    """What the listener saw before each step, and its record of the step."""
    env = Remembers(name)
    team = Team(env, [policy, "random"], method="thompson", max_steps=steps)
    return list(zip(env.seen, [step.agents[0] for step in team], strict=False))


def alone(env, policy, episodes=2, **options):
    """The mean score under silence."""
    (result,) = evaluate(env, policy, method="none", episodes=episodes, **options)
    return result.team_mean

"""Algorithm 1 of the paper, for any number of episodes at once.

A step has two halves, `propose` and `resolve`, so that a person can answer in between.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator, SeedSequence, default_rng

from match_tui.core.agent import Agent, Policy, Prior
from match_tui.core.arrays import Array, Bools, Floats, one_hot, pick, put, take, where
from match_tui.core.batch import Batch, keep_freed_memory
from match_tui.core.evidence import Experience, Replies, Terms
from match_tui.core.mind import Beliefs, Mind
from match_tui.core.override import Override, overrule_choice, overrule_mail, vouch
from match_tui.core.sampler import Feedback, Posterior
from match_tui.core.world import Mail, Transition, World


@dataclass(slots=True)
class Proposal:
    """What each agent means to do and say. Lists have one [arms, episodes] item a seat."""

    mail: Mail
    priors: list[Floats]
    draws: list[Floats]


@dataclass(slots=True)
class Choices:
    """What the listeners made of their commands."""

    inbox: Mail
    options: Array  # [speakers, listeners, ..., episodes]: each offer, and elsewhere the own action
    offered: Bools  # [speakers, listeners, episodes]: legal commands, and their own actions
    chosen: Bools  # the same shape
    commanded: Bools  # [listeners, episodes]
    actions: Array  # [listeners, ..., episodes]
    priors: list[Floats]
    draws: list[Floats]


@dataclass(slots=True)
class Outcome:
    """What came of a step. Lists have one item a seat."""

    choices: Choices
    steps: list[Experience]
    judgements: list[tuple[Feedback, Terms] | None]
    replies: list[Feedback]


class Loop:
    """One episode of a team in a world, played `episodes` times side by side.

    The loop learns in place on `beliefs`; pass the last loop's to keep the bandits.
    """

    def __init__(
        self,
        world: World[Any],
        agents: Sequence[Agent],
        minds: Sequence[Mind],
        episodes: int,
        seed: SeedSequence,
        beliefs: list[Beliefs] | None = None,
        max_steps: int | None = None,
        reward_scale: float = 1.0,
        no_commands: bool = False,
    ) -> None:
        self.world, self.agents, self.reward_scale = world, agents, reward_scale
        self.max_steps = max_steps or world.max_steps
        self.no_commands = no_commands
        self.seats = range(world.seats)
        self.world_rng, *seat_rngs = map(default_rng, seed.spawn(1 + 2 * world.seats))
        self.policy_rngs: list[Generator] = seat_rngs[0::2]
        self.bandit_rngs: list[Generator] = seat_rngs[1::2]
        self.time = 0
        self.began: Any = 0  # the time at which each episode began, once `restart` makes it differ
        self.until: int | None = None  # a seat whose last step ends the episode for everyone
        self._restarting: Bools | None = None
        self.joint_steps = 0
        self.scores = np.zeros((world.seats, episodes))
        self._itself = np.eye(world.seats, dtype=bool)[:, :, None]
        self._diagonal = np.diag_indices(world.seats)
        self._uniform = np.full((world.seats, 1), 1 / world.seats)
        state = world.reset(episodes, self.world_rng)
        self.batch = Batch(np.arange(episodes), state, world.playing(state), self.scores, [], [])
        self._observe()
        self.seat(minds, beliefs)

    def seat(self, minds: Sequence[Mind], beliefs: list[Beliefs] | None = None) -> None:
        """Give the agents these minds from now on."""
        arms, episodes = self.scores.shape
        self.minds = minds
        self.beliefs = beliefs or [mind.start(arms, episodes) for mind in minds]
        self.batch.beliefs = take(self.beliefs, self.batch.episodes)
        self.batch.memories = self._new_memories()

    @property
    def done(self) -> bool:
        return self.time >= self.max_steps or not self.batch.playing.any()

    @property
    def over(self) -> Bools:
        """Which episodes of the batch have ended, [episodes]."""
        playing = self.batch.playing
        running = playing.any(axis=0) if self.until is None else playing[self.until]
        return ~running | (self.time - self.began >= self.max_steps)

    def run(self) -> None:
        """Play to the end. `scores` and `beliefs` then hold every episode's result."""
        keep_freed_memory()
        while not self.done:
            self.resolve(self.propose())
            self.prune()

    def propose(self, driven: Container[int] = ()) -> Proposal:
        """Each agent picks whom to command, a command, and its own action (lines 7 to 12).

        Nothing is wanted of a `driven` seat's policy, since an override will replace all of it.
        """
        batch = self.batch
        reachable = self.reachable()
        sent, commands, priors, draws = [], [], [], []
        for seat, agent, mind, view in self._team():
            prior = self.prior(agent.command_prior, seat)
            targets, draw = mind.choose_listeners(
                batch.beliefs[seat], prior, reachable[seat], self.bandit_rngs[seat]
            )
            wanted = targets | self._itself[seat] & batch.playing
            if seat in driven:
                targets = wanted = np.zeros_like(wanted)
            commands.append(agent.policy(view, wanted, self.policy_rngs[seat]))
            sent.append(targets)
            priors.append(prior)
            draws.append(draw)
        return Proposal(Mail(np.array(sent), np.array(commands)), priors, draws)

    def resolve(self, proposal: Proposal, overrides: Mapping[int, Override] = {}) -> Outcome:
        """Listeners choose, the world moves, and the bandits learn."""
        overrule_mail(proposal.mail, overrides, self.reachable)
        choices = self._listen(self.inbox(proposal), overrides)
        views, own_views = self.views, self.own_views
        after = self._move(choices.actions, proposal.mail)
        outcome = self._learn(choices, views, own_views, after)
        if self._restarting is not None:
            self._begin_anew(self._restarting)
        return outcome

    def _listen(self, inbox: Mail, overrides: Mapping[int, Override]) -> Choices:
        """Each listener picks among its own action and its commands (lines 13 to 28)."""
        batch = self.batch
        legal = self.world.legal(batch.state, inbox)
        commanded = np.any(legal, axis=0)
        offered = legal | self._itself & batch.playing
        options = where(offered, inbox.commands, inbox.commands[self._diagonal])
        chosen, actions, priors, draws = np.empty_like(offered), [], [], []
        for seat, agent, mind, _ in self._team():
            prior = vouch(self.prior(agent.follow_prior, seat), seat, overrides)
            arms = offered[:, seat] & commanded[seat]
            beliefs = batch.beliefs[seat]
            mind.hear(beliefs, prior, arms, self.own_views[seat], options[:, seat])
            speaker, draw = mind.choose_speaker(beliefs, prior, arms, self.bandit_rngs[seat])
            speaker = overrule_choice(speaker, offered[:, seat], overrides.get(seat))
            chosen[:, seat] = one_hot(speaker, len(self.seats))
            actions.append(pick(inbox.commands[:, seat], chosen[:, seat]))
            priors.append(prior)
            draws.append(draw)
        return Choices(inbox, options, offered, chosen, commanded, np.array(actions), priors, draws)

    def _move(self, actions: Array, mail: Mail) -> Transition[Any]:
        """The world takes a step, and pays those who were playing (line 29)."""
        batch, world = self.batch, self.world
        if self._restarting is None:
            after = world.step(batch.state, actions, mail, self.world_rng)
        else:
            after = world.autoreset(batch.state, actions, mail, self.world_rng, self._restarting)
        after.reward = after.reward * batch.playing * self.reward_scale
        batch.score += world.discount ** (self.time - self.began) * after.reward
        self.joint_steps += int(np.count_nonzero(batch.playing.any(axis=0)))
        self.time += 1
        batch.state, batch.playing = after.state, world.playing(after.state)
        batch.in_transit = mail if world.delayed else None
        self._observe()
        return after

    def _learn(
        self,
        choices: Choices,
        views: Sequence[Any],
        own_views: Sequence[Any],
        after: Transition[Any],
    ) -> Outcome:
        """Listeners learn from the step (lines 30 to 33), and speakers from replies (20 to 24)."""
        batch, inbox, outcome = self.batch, choices.inbox, Outcome(choices, [], [], [])
        played = choices.offered[self._diagonal]
        has_future = played & ~after.terminated
        ended = played & (~batch.playing | self.over)
        for seat, agent, mind, next_view in self._team():
            random = agent.random_policy
            draw = partial(self._ask, random, seat, views[seat], played) if random else None
            replies = Replies(inbox.sent[seat], choices.chosen[seat] & inbox.sent[seat])
            step = Experience(
                own=seat,
                view=own_views[seat],
                next_view=self.own_views[seat],
                options=choices.options[:, seat],
                offered=choices.offered[:, seat],
                chosen=choices.chosen[:, seat],
                action=choices.actions[seat],
                commanded=choices.commanded[seat],
                reward=after.reward[seat],
                terminated=after.terminated[seat],
                next_own_action=partial(self._ask, agent.policy, seat, next_view, has_future),
                ended=ended[seat],
                random_action=draw,
                replies=replies,
            )
            beliefs = batch.beliefs[seat]
            outcome.steps.append(step)
            outcome.judgements.append(mind.learn_from_step(beliefs, batch.memories[seat], step))
            outcome.replies.append(mind.learn_from_replies(beliefs, replies))
        return outcome

    def links(self) -> Bools:
        """Who may command whom. A closed channel leaves each seat only the option of silence."""
        return self._itself if self.no_commands else self.world.links(self.batch.state)

    def reachable(self) -> Bools:
        """The arms of each outgoing bandit that are open now, [speakers, listeners, episodes]."""
        links = self.links() & self.world.speaking(self.batch.state)[:, None]
        return links & (self.batch.playing | self._itself)

    def inbox(self, proposal: Proposal) -> Mail:
        """The commands that reach listeners in this step, beside their own actions."""
        mail, earlier = proposal.mail, self.batch.in_transit
        if not self.world.delayed:
            return mail
        if earlier is None:
            return Mail(np.zeros_like(mail.sent), mail.commands)
        commands = earlier.commands.copy()
        commands[self._diagonal] = mail.commands[self._diagonal]
        return Mail(earlier.sent & self.batch.playing, commands)

    def prior(self, prior: Prior | None, seat: int) -> Floats:
        return self._uniform if prior is None else prior(self.views[seat])

    def prune(self) -> None:
        """Store the results of finished episodes, and stop paying for them."""
        batch = self.batch.pruned(self.time >= self.max_steps, self.scores, self.beliefs)
        if batch is not self.batch:
            self.batch = batch
            self._observe()

    def interrupt(self, episodes: Bools) -> None:
        """Tell the minds that these episodes are given up before their end."""
        for mind, beliefs in zip(self.minds, self.batch.beliefs, strict=True):
            if isinstance(mind.incoming, Posterior):
                mind.incoming.interrupt(beliefs.incoming, episodes)

    def restart(self, episodes: Bools) -> None:
        """These episodes sit out the next step, and then begin anew with the same bandits."""
        self._restarting, self.batch.playing = episodes, self.batch.playing & ~episodes

    def _begin_anew(self, episodes: Bools) -> None:
        batch, which = self.batch, np.flatnonzero(episodes)
        self._restarting, self.began = None, np.where(episodes, self.time, self.began)
        batch.score[:, which] = 0
        put(batch.memories, which, take(self._new_memories(), which))

    def _new_memories(self) -> list[Any]:
        return [
            mind.evidence and mind.evidence.start(view, len(self.seats), len(self.batch.episodes))
            for mind, view in zip(self.minds, self.own_views, strict=True)
        ]

    def _observe(self) -> None:
        self.views = self.world.observe(self.batch.state)
        self.own_views = [*map(self.world.own_view, self.views, self.seats)]

    def _team(self) -> zip[tuple[int, Agent, Mind, Any]]:
        return zip(self.seats, self.agents, self.minds, self.views, strict=True)

    def _ask(self, policy: Policy, seat: int, view: Any, wanted: Bools) -> Array:
        # The bandit's stream, so that asking doesn't shift what the policy goes on to do.
        return policy(view, self._itself[seat] & wanted, self.bandit_rngs[seat])[seat]

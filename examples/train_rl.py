"""Train Stable-Baselines3's PPO to pick up a foam brick from state, until it clearly beats a random policy.

Needs the `rl` extra. It takes a few minutes on one core: python examples/train_rl.py
"""

import argparse
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import graspgym.envs  # noqa: F401
from graspgym.assets.builtin import builtin_objects

EPISODES, ROUND, GOAL = 30, 8192, 0.7


def make() -> gym.Env:
    objects = builtin_objects(["foam_brick"], painted=True)
    env = gym.make("graspgym/Graspa-v0", objects=objects, control="delta", observation="state", reward="dense")
    # With four steps to a decision, chance alone can close the fingers.
    return gym.wrappers.RepeatAction(env, num_repeats=4)


def evaluate(env: gym.Env, policy: Callable[[Any], Any], seed: int) -> tuple[float, float]:
    """The success rate and the mean return."""
    successes = returns = 0.0
    for episode in range(EPISODES):
        observation, _ = env.reset(seed=seed, options={"episode": episode})
        over = False
        while not over:
            observation, reward, terminated, truncated, info = env.step(policy(observation))
            successes, returns, over = successes + info["is_success"], returns + float(reward), terminated or truncated
    return successes / EPISODES, returns / EPISODES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20, help=f"the most rounds of {ROUND} decisions")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    env, training = make(), VecNormalize(make_vec_env(make, n_envs=8, seed=arguments.seed), norm_obs=False, gamma=0.9)
    settings = {"n_steps": 128, "batch_size": 128, "learning_rate": 1e-3, "gamma": 0.9, "gae_lambda": 0.9}
    model = PPO(
        "MlpPolicy", training, policy_kwargs={"log_std_init": -0.5}, seed=arguments.seed, device="cpu", **settings
    )

    def trained(observation: Any) -> Any:
        return model.predict(observation, deterministic=True)[0]

    for _ in range(arguments.rounds):
        model.learn(ROUND, reset_num_timesteps=False)
        success, mean_return = evaluate(env, trained, seed=1_000_000)
        print(f"{model.num_timesteps:7} decisions: success {success:4.0%}, return {mean_return:5.2f}", flush=True)
        if success >= GOAL:
            break
    env.action_space.seed(arguments.seed)
    for name, policy in (("random", lambda _: env.action_space.sample()), ("trained", trained)):
        success, mean_return = evaluate(env, policy, seed=2_000_000)
        print(f"On {EPISODES} new scenes, {name}: success {success:.0%}, return {mean_return:.2f}")


if __name__ == "__main__":
    main()

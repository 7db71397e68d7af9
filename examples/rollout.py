"""Five picks through the Gymnasium interface: python examples/rollout.py"""

import gymnasium as gym

import graspgym.envs  # noqa: F401  (registers the environments)
from graspgym.agents import make_agent

env = gym.make("graspgym/Graspa-v0", layout=0, robot="ur5", backend="sim")
agent = make_agent("geometric", env.unwrapped.setup)

for episode in range(5):
    observation, info = env.reset(seed=0, options={"episode": episode})
    over = False
    while not over:  # The agent may look again before it picks.
        observation, reward, terminated, truncated, info = env.step(agent.act(observation))
        over = terminated or truncated
    print(f"{info['object']}: {'picked' if info['success'] else info['cause']}")
env.close()

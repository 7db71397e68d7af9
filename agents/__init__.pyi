from .pipeline import PipelineAgent as PipelineAgent
from .presets import AGENTS as AGENTS
from .presets import PLANNERS as PLANNERS
from .presets import make_agent as make_agent
from .presets import make_planner as make_planner
from .stages import Agent as Agent
from .stages import Planner as Planner
from .stages import Trace as Trace

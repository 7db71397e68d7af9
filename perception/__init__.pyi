from .arrays import PoseFinder as PoseFinder
from .arrays import estimate_poses as estimate_poses
from .geometric import GeometricEstimator as GeometricEstimator
from .stages import Estimator as Estimator
from .stages import Translator as Translator
from .stages import make_estimator as make_estimator
from .stages import make_translator as make_translator

from .builtin import builtin_objects as builtin_objects
from .mesh_files import read_mesh as read_mesh
from .objects import Catalogue as Catalogue
from .objects import ObjectModel as ObjectModel
from .user_objects import load_objects as load_objects

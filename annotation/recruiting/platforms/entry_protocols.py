from annotation.engine.platforms import Arrival as Arrival
from annotation.engine.platforms import Exit as Exit

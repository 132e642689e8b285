from tests.engine.questions.throwaway.bullets import Bullets
from tests.engine.questions.throwaway.dial import Dial

ADDED = {"dial": Dial, "bullets": Bullets}
